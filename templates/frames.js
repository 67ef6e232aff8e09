// The tree of frames. A frame finds its children only when they are needed, so a click costs as
// much as the picture that it draws, however large the profile.
import { Branches } from "./branches.js";
import { constants, view } from "./view.js";

/** @typedef {import("./paths.js").Paths} Paths */
/** @typedef {{number: number, weight: number, width: number}} FrameMark */

export class Frame {
	/** @param {Paths} paths @param {Frame | null} parent @param {number} name @param {Int32Array} members */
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
		this.width = 0;
		/** After, then before. */
		this.weights = [0, 0];
		/** Of a root: the weights of its whole panel, of which it may show one finding. */
		this.panelWeights = this.weights;
		/** @type {Branches | null} */
		this.knownBranches = null;
		/** By the place of their branch. @type {Map<number, Frame> | null} */
		this.knownChildren = null;
		/** @type {{count: number, last: string} | null} */
		this.knownFolded = null;
		/** @type {FrameMark[] | null} */
		this.knownMarks = null;
		/** By side. An only child has all of its parent's stacks, and so its reasons. @type {number[]} */
		this.knownReasons = parent?.members === members ? parent.knownReasons : [];
		if (parent) return;

		const { widths, weights } = this.branches;
		const sum = (/** @type {Float64Array} */ parts) => parts.reduce((a, b) => a + b, 0);
		this.width = sum(widths);
		this.panelWeights = this.weights = weights.map(sum);
	}

	/** @param {Paths} paths @param {PanelView} panel @param {Uint8Array | null} chosen by stack */
	static root(paths, panel, chosen) {
		const { stacks } = paths;
		const room = new Int32Array(stacks.count);
		let count = 0;
		for (let stack = 0; stack < stacks.count; stack++)
			if (stacks.weights[stack] && stacks.isInPanel(stack, panel)) room[count++] = stack;

		const members = room.subarray(0, count);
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
		const none = { count: 0, last: "" };
		if (!this.parent || !paths.compact || paths.unfolded[this.name]) return none;

		/** @type {Map<number, number>} */
		const weightOfLast = new Map();
		let [count, last, heaviest, withRun, previous, ofPrevious] = [0, 0, 0, 0, -1, 0];
		const addUp = () =>
			weightOfLast.set(previous, (weightOfLast.get(previous) ?? 0) + ofPrevious);
		for (let i = 0; i < members.length; i++) {
			const stack = members[i];
			const position = paths.positionAt(stack, depth - 1);
			const own = paths.foldedCount(stack, position);
			if (!own) continue;

			const ownLast = paths.lastFolded(stack, position);
			const weight = weights[stack];
			// Neighbours mostly have the same, and a map is slow.
			if (ownLast !== previous) {
				addUp();
				previous = ownLast;
				ofPrevious = 0;
			}
			ofPrevious += weight;
			withRun += weight;
			if ((weight - heaviest || own - count || Number(names[ownLast] < names[last])) > 0) {
				count = own;
				last = ownLast;
				heaviest = weight;
			}
		}
		addUp();
		if (withRun <= half) return none;
		return { count, last: (weightOfLast.get(last) ?? 0) > half ? names[last] : "" };
	}

	/** The findings whose numbers it carries, each with its time here. */
	get marks() {
		return (this.knownMarks ??= this.findMarks());
	}

	findMarks() {
		const { paths, stacks, depth } = this;
		/** @type {FrameMark[]} */
		const marks = [];
		// Only the compact picture marks findings.
		if (!view.graphs[0].folding || !stacks.marks.names.has(this.name)) return marks;
		for (const stack of this.members) {
			let bits = stacks.marks.bits[paths.positionAt(stack, depth - 1)];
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
		for (const stack of this.paths.compact && stacks.hasUnsure ? this.members : [])
			if (stacks.isUnsure(stack) && !stacks.side(stack)) unsure += stacks.weights[stack];
		return unsure > 0 && unsure >= constants.DOMINANT_SHARE * this.weights[0];
	}

	/** @returns {string} */
	get text() {
		return this.stacks.names[this.name] ?? "";
	}

	get branches() {
		return (this.knownBranches ??= new Branches(this.paths, this.members, this.depth));
	}

	/** @param {number} place among its branches @param {number} offset the width of those before it
	 * @returns {Frame} */
	childAt(place, offset) {
		const { branches } = this;
		let child = (this.knownChildren ??= new Map()).get(place);
		if (child) return child;
		child = new Frame(this.paths, this, branches.names[place], branches.membersOf(place));
		child.offset = offset;
		child.width = branches.widths[place];
		child.weights = [branches.weights[0][place], branches.weights[1][place]];
		this.knownChildren.set(place, child);
		return child;
	}

	/** @param {(name: number) => boolean} isWanted */
	childrenWith(isWanted) {
		const { names, widths } = this.branches;
		const children = [];
		for (let [place, offset] = [0, 0]; place < names.length; offset += widths[place++])
			if (names[place] >= 0 && isWanted(names[place]))
				children.push(this.childAt(place, offset));
		return children;
	}

	get children() {
		return this.childrenWith(() => true);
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
		const { stacks, members } = this;
		for (let i = 0; i < members.length; i++)
			if (stacks.side(members[i]) === side)
				sums[stacks.reason(members[i])] += stacks.weights[members[i]];
		return sums.findIndex(
			(sum) => sum > 0 && sum >= constants.DOMINANT_SHARE * this.weights[side],
		);
	}

	/** From a root, the frame that is drawn for an anchor. @param {Anchor} anchor */
	locate({ stack, position }) {
		/** @type {Frame | undefined} */
		let frame = this;
		for (const step of this.paths.positionsOf(stack)) {
			frame = frame
				?.childrenWith((name) => name === this.stacks.frames[step])
				.find((child) => !view.layout.chart || child.members.includes(stack));
			if (step === this.paths.boxOf(stack, position)) break;
		}
		return frame;
	}

	/** Follows names as far as they lead. @param {string[]} path @param {number} start */
	descend(path, start) {
		let frame = /** @type {Frame} */ (this);
		for (const text of path) {
			const named = frame.childrenWith((name) => this.stacks.names[name] === text);
			const child = named.findLast((candidate) => candidate.offset <= start) ?? named[0];
			if (!child) break;
			start -= child.offset;
			frame = child;
		}
		return frame;
	}
}
