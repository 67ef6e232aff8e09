/** The profile that the file carries. docs/format.md describes it. */
interface EmbeddedProfile {
	decimals: number;
	tree: string;
	names: string[];
	details: unknown[][];
}

interface KeyedLine {
	text: string;
	color: string;
	/** Of an answer whose frame is marked, or 0. */
	number: number;
	hatched: boolean;
}

/** Stacks in a row that are a finding's, and the level of its frame in them as they were recorded. */
interface Mark {
	number: number;
	level: number;
	first: number;
	count: number;
}

/** A frame of the requests' graph that is no function: a process, or a part of its time. */
interface Row {
	/** Of the frames that stand on it. */
	reason: number;
	color: string;
	isProcess: boolean;
	hatched: boolean;
}

/** The stacks of the threads, of the tasks or of the requests. Each numbers its own names and stacks. */
interface Graph {
	/** The threads' are those of the embedded profile. */
	tree?: string;
	names?: string[];
	scale: {
		unit: string;
		ns: number;
		decimals: number;
		factors: [number, number];
		suffix: string;
		reference: number;
	};
	marks: number[];
	kernelNames: number[];
	/** These two are by the index of a name. */
	rows: Record<string, Row>;
	threadGroups: Record<string, string>;
	/** Of a compact picture. */
	folding?: Folding;
	/** In a comparison, a digit for each stack: 1 where any change is within the noise. */
	steady?: string;
}

/** Rows of a digit for each frame's role, and each stack's row. */
interface Folding {
	roles: string[];
	ofStack: number[];
}

/** A frame, by its index in `Stacks.frames`. That is the same however the graph is folded. */
interface Anchor {
	stack: number;
	position: number;
}

/** In nanoseconds. A tid other than 0 leaves out every other thread. */
interface TimeRange {
	from: number;
	to: number;
	tid: number;
}

/** The C constants of these names. constants_json() in render/flamegraph/view.c writes them. */
type Constants = Record<
	| "BADGE_FONT_SIZE"
	| "BADGE_SIZE"
	| "CHANGE_IN_BOTH"
	| "DOMINANT_SHARE"
	| "EMBED_DEFAULT_CLASS"
	| "EMBED_INDEX_BASE"
	| "FOLDED_FADE"
	| "HATCH_OPACITY"
	| "HATCH_PITCH"
	| "KIND_IDLE"
	| "KIND_IDLE_GUESSED"
	| "KIND_RUNNING"
	| "KIND_WOKEN"
	| "LABEL_INSET"
	| "MARGIN"
	| "MAX_LEVELS"
	| "MIN_COUNTED_CELLS"
	| "MIN_LABEL_CELLS"
	| "MIN_STRIP_WIDTH"
	| "OUTLINED_WIDTH"
	| "ROLE_FOLDED"
	| "ROLE_SHOWN"
	| "STRIP_ROWS"
	| "MARK_LINE_HEIGHT",
	number
> &
	Record<
		"DETAIL_PREFIX" | "EMBED_MARK" | "FRAME_WAKER_MARK" | "FRAME_WOKEN" | "WAKER_MARK_LABEL",
		string
	>;

interface PanelView {
	holds: "all" | "stalls" | "idle" | "tasks" | "requests";
	/** Its place in `View.graphs`. */
	graph: number;
	root: string;
	heading: string | null;
	explanation: string | null;
	/** For after and before: figures below these may have been merged away. */
	floors: [number, number];
	/** Of a panel that is a strip until it is opened, its share of the width. Otherwise 0. */
	strip: number;
}

interface NameAttributes {
	title?: string;
	group?: Record<string, string>;
	link?: Record<string, string>;
}

/** How the still picture was drawn. render/flamegraph/view.c writes it. */
interface View {
	caption: {
		title: string;
		subtitle: string | null;
		facts: string;
		headline: string;
		answers: KeyedLine[];
		legend: KeyedLine[];
		notes: string[];
	};
	panels: PanelView[];
	layout: {
		inverted: boolean;
		reverse: boolean;
		chart: boolean;
		separateThreads: boolean;
		wokenFrames: boolean;
		/** 0 follows the window. */
		width: number;
		rowHeight: number;
		minWidth: number;
		minWidthIsShare: boolean;
		/** Rows end with the last that has a frame this wide: with all frames, and compact. */
		leastRowWidth: [number, number];
		font: string;
		fontSize: number;
		fontWidth: number;
	};
	graphs: [Graph, ...(Graph | null)[]];
	colors: {
		by: "reason" | "name" | "change";
		/** The last is for frames with several reasons. */
		reasons: { name: string; user: string; kernel: string }[];
		change: [string, string, string];
		negate: boolean;
		waker: string;
		process: string;
		names?: string;
		wakers?: string;
		root?: string;
	};
	background?: { top: string; bottom: string; dark: boolean };
	constants: Constants;
	/** What a download is called, without its ending. */
	fileName: string;
	/** Of a report with a timeline. */
	intervals?: string;
	attributes: Record<string, NameAttributes>;
	nameType: string;
	offCpu: boolean;
}

type Shape = "flame" | "icicle" | "reversed" | "reversed-icicle";

/** 0 is after, or the only side; 1 is before. */
type Side = 0 | 1;

/** What the URL holds. */
interface ViewState {
	shape: Shape;
	panel: number;
	path: string[];
	/** Tells apart frames of a flame chart that have the same path. */
	start: number;
	search: string;
	ignoreCase: boolean;
	allFrames: boolean;
	/** The names of the boxes that were clicked open. */
	unfolded: string[];
	stripIsOpen: boolean;
	range: TimeRange | null;
	/** The number of the finding whose stacks alone are drawn, or 0. */
	finding: number;
	/** The match that Next has got to. */
	match: Anchor | null;
}
