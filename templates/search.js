// Searching by name. Shares come from the weights of stacks, so thin frames count, and once only.
import { withoutSuffix } from "./labels.js";

/** @typedef {import("./frames.js").Frame} Frame */

const MAX_VISITED_MATCHES = 10000;

export class Search {
	/** Throws if the pattern is invalid.
	 * @param {import("./stacks.js").Stacks} stacks @param {ViewState} state @param {boolean} reversed */
	constructor(stacks, state, reversed) {
		const pattern = new RegExp(state.search, state.ignoreCase ? "i" : "");
		this.stacks = stacks;
		this.names = Uint8Array.from(stacks.names, (name) =>
			Number(pattern.test(name) || pattern.test(withoutSuffix(name))),
		);
		/** The depth of each stack's last matching frame, or 0. */
		this.deepest = new Int32Array(stacks.count);
		for (let stack = 0; stack < stacks.count; stack++) {
			let depth = stacks.length(stack);
			while (depth && !this.names[stacks.nameAt(stack, depth - 1, reversed)]) depth--;
			this.deepest[stack] = depth;
		}
	}

	/** @param {Frame} frame */
	matches(frame) {
		return !!this.names[frame.name];
	}

	/** Whether it, or a frame above it, matches. @param {Frame} frame */
	leadsToMatch(frame) {
		return frame.members.some((stack) => this.deepest[stack] >= Math.max(frame.depth, 1));
	}

	/** The weight of its stacks that hold a match. @param {Frame} frame @param {Side} side */
	weightIn(frame, side) {
		let weight = 0;
		for (const stack of frame.members) {
			if (this.deepest[stack] && this.stacks.side(stack) === side)
				weight += this.stacks.weights[stack];
		}
		return weight;
	}

	/** The outermost matches, widest first within each panel. @param {Frame[]} roots */
	list(roots) {
		return roots.flatMap((root) => {
			const found = [];
			const pending = [root];
			for (let frame; found.length < MAX_VISITED_MATCHES && (frame = pending.pop());) {
				if (this.matches(frame)) found.push(frame);
				else
					for (const child of frame.children)
						if (this.leadsToMatch(child)) pending.push(child);
			}
			return found.reverse().sort((a, b) => b.width - a.width);
		});
	}
}
