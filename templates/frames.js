// The tree of frames. A frame finds its children only when they are needed, so a click costs as
// much as the picture that it draws, however large the profile.

/** @typedef {import("./stacks.js").Stacks} Stacks */

const DOMINANT_SHARE = 0.8;

export class Frame {
	/** @param {Stacks} stacks @param {boolean} reversed @param {Frame | null} parent @param {number} name @param {number[]} members */
	constructor(stacks, reversed, parent, name, members) {
		this.stacks = stacks;
		this.reversed = reversed;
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
		this.inWaker = !!parent && (parent.inWaker || parent.text === "--");
		/** From the start of its parent. */
		this.offset = 0;
		this.width = 0;
		/** @type {[number, number]} */
		this.weights = [0, 0];
		/** @type {Frame[] | null} */
		this.knownChildren = null;
		for (const stack of members) {
			this.width += stacks.widths[stack];
			this.weights[stacks.side(stack)] += stacks.weights[stack];
		}
	}

	/** @param {Stacks} stacks @param {PanelView} panel @param {boolean} reversed */
	static root(stacks, panel, reversed) {
		const members = [];
		for (let stack = 0; stack < stacks.count; stack++) {
			if (!stacks.weights[stack]) continue;
			if (panel.holds === "all" || stacks.isIdle(stack) === (panel.holds === "idle"))
				members.push(stack);
		}
		return new Frame(stacks, reversed, null, -1, members);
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
		const { stacks } = this;
		/** @type {[number, number[]][]} */
		const groups = [];
		/** @type {Map<number, number[]>} */
		const byName = new Map();
		/** @type {number[]} */
		let group = [];
		let previous = -2;
		for (const stack of this.members) {
			const name = stacks.nameAt(stack, this.depth, this.reversed);
			if (name !== previous) {
				group = byName.get(name) ?? [];
				if (!group.length) groups.push([name, group]);
				if (!stacks.view.layout.chart) byName.set(name, group);
			}
			group.push(stack);
			previous = name;
		}
		if (!stacks.view.layout.chart) {
			groups.sort(([a], [b]) =>
				a < 0 ? 1 : b < 0 || stacks.names[a] < stacks.names[b] ? -1 : 1,
			);
		}
		let offset = 0;
		const frames = groups.map(([name, members]) => {
			const frame = new Frame(stacks, this.reversed, this, name, members);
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
			stacks.side(stack) === side && stacks.length(stack) === this.depth;
		return this.members.reduce(
			(sum, stack) => sum + (endsHere(stack) ? stacks.weights[stack] : 0),
			0,
		);
	}

	/** The reason of most of its time, or -1. @param {Side} side */
	reason(side) {
		const sums = new Float64Array(32);
		for (const stack of this.members) {
			if (this.stacks.side(stack) === side)
				sums[this.stacks.reason(stack)] += this.stacks.weights[stack];
		}
		return sums.findIndex((sum) => sum > 0 && sum >= DOMINANT_SHARE * this.weights[side]);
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
