/** The profile that the file carries. docs/format.md describes it. */
interface EmbeddedProfile {
	decimals: number;
	tree: string;
	names: string[];
	details: Detail[][];
}

/** Of a detail, the keys that the timeline reads. */
interface Detail {
	type: string;
	id: string;
	metric?: string;
	key: string;
	reason: string;
	tid: number;
	/** Each begins with a wait's start, its length and its time on the run queue. */
	rows: number[][];
}

interface KeyedLine {
	text: string;
	color: string;
}

interface PanelView {
	holds: "all" | "stalls" | "idle";
	root: string;
	heading: string | null;
	explanation: string | null;
	/** For after and before: figures below these may have been merged away. */
	floors: [number, number];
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
		/** 0 follows the window. */
		width: number;
		rowHeight: number;
		minWidth: number;
		minWidthIsShare: boolean;
		/** Rows end with the last that has a frame this wide. */
		leastRowWidth: number;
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
	/** The stacks that have each key, and when each recording began. */
	timeline?: { stacks: Record<string, number[]>; offsets: Record<string, number> };
	towers: Record<string, string>;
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
}
