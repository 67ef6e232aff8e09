// The tree of frames. A frame finds its children only when they are needed, so a click costs as
// much as the picture that it draws, however large the profile.
import { constants, view } from "./view.js";

/** @typedef {import("./paths.js").Paths} Paths */
/** @typedef {{number: number, weight: number, width: number}} FrameMark */

export class Frame {
	/** @param {Paths} paths @param {Frame | null} parent @param {number} name @param {number[]} members */
	constructor(paths, parent, name, members) {
		const { stacks } = paths;
		this.paths = paths;
		this.stacks = stacks;
		this.parent = parent;
		/** An index into the names, or -1 for a root. */
		this.name = name;
		/** The stacks that pass through it. */
		this.members = members;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
		/** @type {Frame} */
		this.root = parent ? parent.root : this;
		/** @type {boolean} */
		this.inWaker = !!parent && (parent.inWaker || parent.text === constants.FRAME_WAKER_MARK);
		/** Of the requests' graph: the last row at or below it. @type {Row | undefined} */
		this.row = stacks.rows.get(name) ?? (paths.reversed ? undefined : parent?.row);
		/** From the start of its parent. */
		this.offset = 0;
		/** @type {number} */
		this.width = 0;
		/** @type {[number, number]} */
		this.weights = [0, 0];
		/** Of a root: the weights of its whole panel, of which it may show one finding. */
		this.panelWeights = this.weights;
		/** @type {Frame[] | null} */
		this.knownChildren = null;
		/** @type {{count: number, last: string} | null} */
		this.knownFolded = null;
		/** @type {FrameMark[] | null} */
		this.knownMarks = null;
		/** An only child has all of its parent's stacks, and so its sums. @type {Frame | null} */
		const twin = parent?.members === members ? parent : null;
		/** By side. @type {number[]} */
		this.knownReasons = twin ? twin.knownReasons : [];
		if (twin) [this.width, this.weights] = [twin.width, twin.weights];
		for (const stack of twin ? [] : members) {
			this.width += stacks.widths[stack];
			this.weights[stacks.side(stack)] += stacks.weights[stack];
		}
	}

	/** @param {Paths} paths @param {PanelView} panel @param {Uint8Array | null} chosen by stack */
	static root(paths, panel, chosen) {
		const { stacks } = paths;
		const members = [];
		for (let stack = 0; stack < stacks.count; stack++)
			if (stacks.weights[stack] && stacks.isInPanel(stack, panel)) members.push(stack);

		const whole = new Frame(paths, null, -1, members);
		if (!chosen) return whole;
		const root = new Frame(
			paths,
			null,
			-1,
			members.filter((stack) => chosen[stack]),
		);
		root.panelWeights = whole.weights;
		return root;
	}

	/** @param {number} stack one of its members */
	positionIn(stack) {
		return this.paths.positionAt(stack, this.depth - 1);
	}

	/** Its place in its heaviest stack, by which it can be found in another view. @returns {Anchor} */
	get anchor() {
		const { weights } = this.stacks;
		const stack = this.members.reduce((a, b) => (weights[b] > weights[a] ? b : a));
		return { stack, position: this.positionIn(stack) };
	}

	/** The frames that are folded into it, as folded_run_of() in render/flamegraph/layout.c finds them. */
	get folded() {
		return (this.knownFolded ??= this.findFolded());
	}

	findFolded() {
		const { paths, members, depth } = this;
		const { weights, names } = this.stacks;
		const half = (this.weights[0] + this.weights[1]) / 2;
		const run = { count: 0, last: 0 };
		let [count, last, heaviest, withRun, withLast] = [0, 0, 0, 0, 0];
		if (!this.parent || !paths.compact) return { count: 0, last: "" };
		for (const stack of members) {
			paths.findFolded(stack, paths.positionAt(stack, depth - 1), run);
			if (!run.count) continue;
			const weight = weights[stack];
			withRun += weight;
			if (
				(weight - heaviest || run.count - count || Number(names[run.last] < names[last])) >
				0
			)
				[count, last, heaviest] = [run.count, run.last, weight];
		}
		if (withRun <= half) return { count: 0, last: "" };
		for (const stack of members) {
			paths.findFolded(stack, paths.positionAt(stack, depth - 1), run);
			if (run.count && run.last === last) withLast += weights[stack];
		}
		return { count, last: withLast > half ? names[last] : "" };
	}

	/** The findings whose numbers it carries, each with its time here. */
	get marks() {
		return (this.knownMarks ??= this.findMarks());
	}

	findMarks() {
		const { paths, stacks, depth } = this;
		/** @type {FrameMark[]} */
		const marks = [];
		if (!this.parent || !paths.marks) return marks;
		for (const stack of this.members) {
			let bits = paths.marks[paths.positionAt(stack, depth - 1)];
			for (let number = 1; bits; number++, bits >>= 1) {
				if (!(bits & 1)) continue;
				const mark = (marks[number] ??= { number, weight: 0, width: 0 });
				mark.weight += stacks.side(stack) ? 0 : stacks.weights[stack];
				mark.width += stacks.widths[stack];
			}
		}
		return marks.filter(Boolean);
	}

	/** After, then before: the weight of its stacks that changed by more than the noise. */
	get changedWeights() {
		const weights = [0, 0];
		for (const stack of this.members)
			if (this.stacks.steady[stack] !== "1")
				weights[this.stacks.side(stack)] += this.stacks.weights[stack];
		return weights;
	}

	get isSteady() {
		return this.members.every((stack) => this.stacks.steady[stack] === "1");
	}

	get isUnsure() {
		const { stacks } = this;
		let unsure = 0;
		for (const stack of this.paths.compact ? this.members : [])
			if (stacks.isUnsure(stack) && !stacks.side(stack)) unsure += stacks.weights[stack];
		return unsure > 0 && unsure >= constants.DOMINANT_SHARE * this.weights[0];
	}

	/** @returns {string} */
	get text() {
		return this.stacks.names[this.name] ?? "";
	}

	/** @returns {Frame[]} */
	get children() {
		return (this.knownChildren ??= this.findChildren());
	}

	/** In a flame chart only neighbours merge; otherwise all stacks with one name do. */
	findChildren() {
		const { stacks, paths, members, depth } = this;
		const first = members.length ? paths.nameAt(members[0], depth) : -1;
		let alike = 1;
		while (alike < members.length && paths.nameAt(members[alike], depth) === first) alike++;
		if (alike >= members.length)
			return first < 0 ? [] : [new Frame(paths, this, first, members)];

		/** @type {[number, number[]][]} */
		const groups = [];
		/** @type {Map<number, number[]>} */
		const byName = new Map();
		/** @type {number[]} */
		let group = [];
		let previous = -2;
		for (const stack of members) {
			const name = paths.nameAt(stack, depth);
			if (name !== previous) {
				group = byName.get(name) ?? [];
				if (!group.length) groups.push([name, group]);
				if (!view.layout.chart) byName.set(name, group);
			}
			group.push(stack);
			previous = name;
		}
		if (!view.layout.chart) {
			groups.sort(([a], [b]) =>
				a < 0 ? 1 : b < 0 || stacks.names[a] < stacks.names[b] ? -1 : 1,
			);
		}
		let offset = 0;
		const frames = groups.map(([name, group]) => {
			const frame = new Frame(paths, this, name, group);
			frame.offset = offset;
			offset += frame.width;
			return frame;
		});
		return frames.filter((frame) => frame.name >= 0);
	}

	/** From the first level up to this frame. */
	get lineage() {
		const frames = [];
		for (let frame = /** @type {Frame} */ (this); frame.parent; frame = frame.parent)
			frames.push(frame);
		return frames.reverse();
	}

	get start() {
		return this.lineage.reduce((sum, frame) => sum + frame.offset, 0);
	}

	/** @param {Side} side */
	exactWeight(side) {
		if (Number.isSafeInteger(this.weights[side])) return BigInt(this.weights[side]);
		return this.members.reduce(
			(sum, stack) =>
				sum + (this.stacks.side(stack) === side ? this.stacks.exactWeight(stack) : 0n),
			0n,
		);
	}

	/** @param {Side} side */
	selfWeight(side) {
		const { stacks } = this;
		const endsHere = (/** @type {number} */ stack) =>
			stacks.side(stack) === side && this.paths.length(stack) === this.depth;
		return this.members.reduce(
			(sum, stack) => sum + (endsHere(stack) ? stacks.weights[stack] : 0),
			0,
		);
	}

	/** The reason of most of its time, or -1. @param {Side} side */
	reason(side) {
		return (this.knownReasons[side] ??= this.findReason(side));
	}

	/** @param {Side} side */
	findReason(side) {
		const sums = new Float64Array(32);
		for (const stack of this.members) {
			if (this.stacks.side(stack) === side)
				sums[this.stacks.reason(stack)] += this.stacks.weights[stack];
		}
		return sums.findIndex(
			(sum) => sum > 0 && sum >= constants.DOMINANT_SHARE * this.weights[side],
		);
	}

	/** From a root, the frame that is drawn for an anchor. @param {Anchor} anchor */
	locate({ stack, position }) {
		/** @type {Frame | undefined} */
		let frame = this;
		for (const step of this.paths.positionsOf(stack)) {
			frame = frame?.children.find(
				(child) =>
					child.name === this.stacks.frames[step] &&
					(!view.layout.chart || child.members.includes(stack)),
			);
			if (step === this.paths.boxOf(stack, position)) break;
		}
		return frame;
	}

	/** Follows names as far as they lead. @param {string[]} path @param {number} start */
	descend(path, start) {
		let frame = /** @type {Frame} */ (this);
		for (const text of path) {
			const named = frame.children.filter((child) => child.text === text);
			const child = named.findLast((candidate) => candidate.offset <= start) ?? named[0];
			if (!child) break;
			start -= child.offset;
			frame = child;
		}
		return frame;
	}
}
