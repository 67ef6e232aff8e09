// The stacks as they are drawn: without folded frames, and turned round in the reversed graph.
//
// A position is an index into `stacks.frames`, and stays the same in every view. A level is a row.
// If app;run;dispatch;handle starts at position 40, and `dispatch` is folded into `run`, then its
// levels 0, 1 and 2 have the positions 40, 41 and 43.
import { constants, view } from "./view.js";

const { ROLE_FOLDED, ROLE_SHOWN } = constants;

/** For each stack, the role of each of its frames. */
const ROLES = view.graphs.flatMap((graph) => {
	const folding = graph?.folding;
	const rows = folding?.roles.map((digits) => Uint8Array.from(digits, Number)) ?? [];
	return folding?.ofStack.map((row) => rows[row]) ?? [];
});

export class Paths {
	/** @param {import("./stacks.js").Stacks} stacks @param {ViewState} state */
	constructor(stacks, state) {
		this.stacks = stacks;
		this.compact = !!view.graphs[0].folding && !state.allFrames;
		this.reversed = state.shape.startsWith("reversed");
		this.positions = new Int32Array(stacks.offsets[stacks.count]);
		/** Where each stack's positions begin, and then where the last one's end. */
		this.offsets = new Int32Array(stacks.count + 1);

		/** By name. */
		this.unfolded = Uint8Array.from(stacks.names, (name) =>
			Number(state.unfolded.includes(name)),
		);
		for (let stack = 0; stack < stacks.count; stack++) {
			if (this.compact) this.addFolded(stack);
			else this.addWhole(stack);
			if (this.reversed) this.reverseStack(stack);
		}
		/** Only the compact picture marks findings. */
		this.marks = view.graphs[0].folding ? stacks.marks.place(this) : null;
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
		const [roles, first] = [ROLES[stack], offsets[stack]];
		let end = this.offsets[stack];
		let isOpen = 0;
		for (let level = 0; level < roles.length; level++) {
			const role = roles[level];
			if (role === ROLE_SHOWN) isOpen = unfolded[frames[first + level]];
			if (role === ROLE_SHOWN || (isOpen && role === ROLE_FOLDED))
				positions[end++] = first + level;
		}
		if (this.stacks.endsWoken(stack)) positions[end++] = first + roles.length;
		this.offsets[stack + 1] = end;
	}

	/** @param {number} stack @param {number} position */
	roleAt(stack, position) {
		return ROLES[stack][position - this.stacks.offsets[stack]];
	}

	/** Fills in how many frames are folded into a drawn one, and the name of the last.
	 * @param {number} stack @param {number} position @param {{count: number, last: number}} run */
	findFolded(stack, position, run) {
		const { frames, offsets } = this.stacks;
		const roles = ROLES[stack];
		const first = offsets[stack];
		run.count = 0;
		if (roles[position - first] !== ROLE_SHOWN || this.unfolded[frames[position]]) return;
		for (let level = position - first + 1; level < roles.length; level++) {
			if (roles[level] === ROLE_SHOWN) break;
			if (roles[level] !== ROLE_FOLDED) continue;
			run.count++;
			run.last = frames[first + level];
		}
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
		return level < this.length(stack) ? this.stacks.frames[this.positionAt(stack, level)] : -1;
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
