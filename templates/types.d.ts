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
	/** Of a part of the request bar. */
	share: number;
}

/** A finding's frame: a stack, and a level of it as it was recorded. */
interface Mark {
	number: number;
	stack: number;
	level: number;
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
	| "STRIP_ROWS",
	number
> &
	Record<
		"DETAIL_PREFIX" | "EMBED_MARK" | "FRAME_WAKER_MARK" | "FRAME_WOKEN" | "WAKER_MARK_LABEL",
		string
	>;

interface PanelView {
	holds: "all" | "stalls" | "idle" | "tasks";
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
		requestHeading: string | null;
		requestParts: KeyedLine[];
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
	scale: {
		unit: string;
		ns: number;
		factors: [number, number];
		suffix: string;
		reference: number;
		negate: boolean;
	};
	colors: {
		by: "reason" | "name" | "change";
		/** The last is for frames with several reasons. */
		reasons: { name: string; user: string; kernel: string }[];
		change: [string, string, string];
		waker: string;
		names?: string;
		wakers?: string;
		root?: string;
	};
	background?: { top: string; bottom: string; dark: boolean };
	kernelNames: number[];
	constants: Constants;
	marks: Mark[];
	/** Of a compact picture. */
	/** In a comparison, a digit for each stack: 1 where any change is within the noise. */
	steady?: string;
	folding?: Folding;
	/** Stalled tasks. Their names and stacks are numbered apart from the profile's. */
	tasks?: {
		tree: string;
		names: string[];
		threadGroups: View["threadGroups"];
		folding: Folding;
		marks: Mark[];
	};
	/** Of a report with a timeline. */
	intervals?: string;
	/** By the index of a thread's name. */
	threadGroups: Record<string, string>;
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
}
