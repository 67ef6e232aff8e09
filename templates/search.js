// Searching by name. Shares come from the weights of stacks, so frames that are thin or folded
// count, and once only.
import { withoutSuffix } from "./labels.js";
import { view } from "./view.js";

/** @typedef {import("./frames.js").Frame} Frame */

/**
 * A pasted name such as `[interrupt]` or `run (app.py)` means itself. Any other text is a regular
 * expression, and throws if it is not a valid one.
 * @param {string[]} names @param {ViewState} state
 */
function matchNames(names, { search, ignoreCase }) {
	const matching = (/** @type {string} */ source) => {
		const pattern = new RegExp(source, ignoreCase ? "i" : "");
		return Uint8Array.from(names, (name) =>
			Number(pattern.test(name) || pattern.test(withoutSuffix(name))),
		);
	};
	const literal = matching(search.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") || search);
	return literal.includes(1) || /^\[[^\]]*\]$/.test(search) ? literal : matching(search);
}

export class Search {
	/** @param {import("./paths.js").Paths} paths @param {ViewState} state */
	constructor(paths, state) {
		const { stacks } = paths;
		this.paths = paths;
		this.stacks = stacks;
		this.names = matchNames(stacks.names, state);
		/** For each position that is drawn, whether it or a frame that it stands for matches. */
		this.hits = new Uint8Array(paths.positions.length);
		/** For each stack, whether the waiter has a match, and whether its waker has. */
		this.found = { waiter: new Uint8Array(stacks.count), waker: new Uint8Array(stacks.count) };
		/** The depth of each stack's last hit, or 0. */
		this.deepest = new Int32Array(stacks.count);
		for (let stack = 0; stack < stacks.count; stack++) this.searchStack(stack);
	}

	/** @param {number} stack */
	searchStack(stack) {
		const { paths, stacks } = this;
		let depth = 0;
		for (let at = stacks.offsets[stack]; at < stacks.offsets[stack + 1]; at++) {
			if (!this.names[stacks.frames[at]]) continue;
			this.hits[paths.boxOf(stack, at)] = 1;
			this.found[stacks.isInWaker(stack, at) ? "waker" : "waiter"][stack] = 1;
			depth = paths.length(stack);
		}
		while (depth && !this.hits[paths.positionAt(stack, depth - 1)]) depth--;
		this.deepest[stack] = depth;
	}

	/** @param {Frame} frame */
	matches(frame) {
		return !!this.names[frame.name];
	}

	/** @param {Int32Array} members @param {(stack: number) => unknown} counts */
	shareOf(members, counts) {
		let [width, whole] = [0, 0];
		for (const stack of members) {
			whole += this.stacks.widths[stack];
			if (counts(stack)) width += this.stacks.widths[stack];
		}
		return whole && width / whole;
	}

	/** Of its width, where a frame that is folded into it, or left out after it, matches. @param {Frame} frame */
	shareHeldBy(frame) {
		if (!this.paths.compact || !frame.parent) return 0;
		return this.shareOf(frame.members, (stack) => this.hits[frame.positionIn(stack)]);
	}

	/** Of its width, where it or a frame above it matches. @param {{members: Int32Array, depth: number}} frame */
	shareAbove({ members, depth }) {
		return this.shareOf(members, (stack) => this.deepest[stack] >= Math.max(depth, 1));
	}

	/** Whether it, or a frame above it, matches. @param {Frame} frame */
	leadsToMatch(frame) {
		return frame.members.some((stack) => this.deepest[stack] >= Math.max(frame.depth, 1));
	}

	/** @param {Frame} frame @param {Side} side @param {"waiter" | "waker"} role */
	weightIn(frame, side, role) {
		let weight = 0;
		for (const stack of frame.members) {
			if (this.found[role][stack] && this.stacks.side(stack) === side)
				weight += this.stacks.weights[stack];
		}
		return weight;
	}

	/**
	 * The outermost matches at or above a frame, widest first. They are found from the stacks, by
	 * numbering each distinct path, so that no frame has to be built before it is visited.
	 * @param {Frame} scope
	 */
	list(scope) {
		const { paths, stacks } = this;
		/** @type {Map<number, number>} */
		const pathNumbers = new Map();
		/** @type {(Anchor & {width: number})[]} */
		const matches = [];
		/** @type {Map<number, (typeof matches)[0]>} */
		const matchOfPath = new Map();
		for (const stack of scope.members) {
			let level = Math.max(scope.depth - 1, 0);
			let number = 0;
			for (; level < this.deepest[stack]; level++) {
				const key = number * stacks.names.length + paths.nameAt(stack, level);
				number = pathNumbers.get(key) ?? pathNumbers.size + 1;
				pathNumbers.set(key, number);
				if (this.hits[paths.positionAt(stack, level)]) break;
			}
			// In a flame chart, only neighbours are one frame.
			if (view.layout.chart && !matchOfPath.has(number)) matchOfPath.clear();
			if (!number) continue;
			let match = matchOfPath.get(number);
			if (!match) {
				// The box may stand for the match, which is then the first that follows it.
				let position = paths.positionAt(stack, level);
				while (!this.names[stacks.frames[position]]) position++;
				match = { stack, position, width: 0 };
				matchOfPath.set(number, match);
				matches.push(match);
			}
			match.width += stacks.widths[stack];
		}
		return matches.sort((a, b) => b.width - a.width);
	}
}
