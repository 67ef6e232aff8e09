// The stacks as they are drawn: without folded frames, and turned round in the reversed graph.
//
// A position is an index into `stacks.frames`, and stays the same in every view. A level is a row.
// If app;run;dispatch;handle starts at position 40, and `dispatch` is folded into `run`, then its
// levels 0, 1 and 2 have the positions 40, 41 and 43.
import { constants, view } from "./view.js";

const { ROLE_FOLDED, ROLE_SHOWN } = constants;

/** For each level: its role, how many frames are folded into it, and the level of the last.
 * `shown` lists the levels that are always drawn.
 * @param {string} digits */
function readRoles(digits) {
	const roles = Uint8Array.from(digits, Number);
	const [counts, lasts] = [new Int32Array(roles.length), new Int32Array(roles.length)];
	for (let [level, box] = [0, 0]; level < roles.length; level++) {
		if (roles[level] === ROLE_SHOWN) box = level;
		if (roles[level] !== ROLE_FOLDED) continue;
		counts[box]++;
		lasts[box] = level;
	}
	const shown = Int32Array.from(roles.keys()).filter((level) => roles[level] === ROLE_SHOWN);
	return { roles, counts, lasts, shown };
}

/** By stack. Many share one. */
const FOLDS = view.graphs.flatMap((graph) => {
	const rows = graph?.folding?.roles.map(readRoles) ?? [];
	return graph?.folding?.ofStack.map((row) => rows[row]) ?? [];
});

export class Paths {
	/** It takes over the memory of the paths before it, which are of no more use.
	 * @param {import("./stacks.js").Stacks} stacks @param {ViewState} state @param {Paths} [before] */
	constructor(stacks, state, before) {
		this.stacks = stacks;
		this.compact = !!view.graphs[0].folding && !state.allFrames;
		this.reversed = state.shape.startsWith("reversed");
		/** @type {Int32Array} */
		this.positions = before?.positions ?? new Int32Array(stacks.offsets[stacks.count]);
		/** Where each stack's positions begin, and then where the last one's end. */
		this.offsets = new Int32Array(stacks.count + 1);

		/** By name. */
		this.unfolded = new Uint8Array(stacks.names.length);
		for (const name of state.unfolded)
			for (let at = -1; (at = stacks.names.indexOf(name, at + 1)) >= 0;)
				this.unfolded[at] = 1;
		for (let stack = 0; stack < stacks.count; stack++) {
			if (this.compact) this.addFolded(stack);
			else this.addWhole(stack);
			if (this.reversed) this.reverseStack(stack);
		}
	}

	/** @param {number} stack */
	addWhole(stack) {
		const end = this.stacks.offsets[stack + 1];
		for (let position = this.offsets[stack]; position < end; position++)
			this.positions[position] = position;
		this.offsets[stack + 1] = end;
	}

	/** @param {number} stack */
	addFolded(stack) {
		const { positions, unfolded } = this;
		const { frames, offsets } = this.stacks;
		const { roles, lasts, shown } = FOLDS[stack];
		const first = offsets[stack];
		let end = this.offsets[stack];
		for (let i = 0; i < shown.length; i++) {
			const box = shown[i];
			positions[end++] = first + box;
			if (!lasts[box] || !unfolded[frames[first + box]]) continue;
			for (let level = box + 1; level <= lasts[box]; level++)
				if (roles[level] === ROLE_FOLDED) positions[end++] = first + level;
		}
		if (this.stacks.endsWoken(stack)) positions[end++] = first + roles.length;
		this.offsets[stack + 1] = end;
	}

	/** @param {number} stack @param {number} position */
	roleAt(stack, position) {
		return FOLDS[stack].roles[position - this.stacks.offsets[stack]];
	}

	/** How many frames can be folded into a drawn one. @param {number} stack @param {number} position */
	foldedCount(stack, position) {
		return FOLDS[stack].counts[position - this.stacks.offsets[stack]];
	}

	/** The name of the last of them. @param {number} stack @param {number} position */
	lastFolded(stack, position) {
		const first = this.stacks.offsets[stack];
		return this.stacks.frames[first + FOLDS[stack].lasts[position - first]];
	}

	/** Only the waiter turns round. Its waker stays where it was. @param {number} stack */
	reverseStack(stack) {
		const positions = this.positionsOf(stack);
		const [waiter, waker] = [false, true].map((wanted) =>
			positions.filter((position) => this.stacks.isInWaker(stack, position) === wanted),
		);
		waiter.subarray(Number(view.layout.separateThreads)).reverse();
		positions.set(waiter);
		positions.set(waker, waiter.length);
	}

	/** @param {number} stack */
	positionsOf(stack) {
		return this.positions.subarray(this.offsets[stack], this.offsets[stack + 1]);
	}

	/** @param {number} stack */
	length(stack) {
		return this.offsets[stack + 1] - this.offsets[stack];
	}

	/** @param {number} stack @param {number} level */
	positionAt(stack, level) {
		return this.positions[this.offsets[stack] + level];
	}

	/** -1 past the end of the stack. @param {number} stack @param {number} level */
	nameAt(stack, level) {
		const at = this.offsets[stack] + level;
		return at < this.offsets[stack + 1] ? this.stacks.frames[this.positions[at]] : -1;
	}

	/** The position that is drawn for this one. @param {number} stack @param {number} position */
	boxOf(stack, position) {
		if (!this.compact) return position;
		let box = 0;
		for (let at = this.offsets[stack]; at < this.offsets[stack + 1]; at++)
			if (box < this.positions[at] && this.positions[at] <= position)
				box = this.positions[at];
		return box;
	}
}
