// The stacks as they are drawn: without folded frames, and turned round in the reversed graph.
//
// A position is an index into `stacks.frames`, and stays the same in every view. A level is a row.
// If app;run;dispatch;handle starts at position 40, and `dispatch` is folded into `run`, then its
// levels 0, 1 and 2 have the positions 40, 41 and 43.
import { constants, view } from "./view.js";

/** For each row of the folding, each frame's role. */
const ROLES = (view.folding?.roles ?? []).map((digits) => Uint8Array.from(digits, Number));
const { ROLE_FOLDED, ROLE_SHOWN } = constants;

export class Paths {
	/** @param {import("./stacks.js").Stacks} stacks @param {ViewState} state */
	constructor(stacks, state) {
		this.stacks = stacks;
		this.compact = !!view.folding && !state.allFrames;
		this.reversed = state.shape.startsWith("reversed");
		this.positions = new Int32Array(stacks.offsets[stacks.count]);
		/** Where each stack's positions begin, and then where the last one's end. */
		this.offsets = new Int32Array(stacks.count + 1);

		const annotated = this.compact ? this.positions.length : 0;
		/** For each position, that of the frame which is drawn in its place. */
		this.boxes = new Int32Array(annotated);
		/** For each position, how many frames are folded into it, and the last one's name. */
		this.foldedCounts = new Int32Array(annotated);
		this.foldedLasts = new Int32Array(annotated);

		const unfolded = new Uint8Array(stacks.names.length);
		for (const name of state.unfolded) unfolded[stacks.names.indexOf(name)] = 1;
		for (let stack = 0; stack < stacks.count; stack++) {
			if (this.compact) this.addFolded(stack, unfolded);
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

	/** @param {number} stack @param {Uint8Array} unfolded by name */
	addFolded(stack, unfolded) {
		const { positions, boxes, foldedCounts, foldedLasts } = this;
		const { frames, offsets } = this.stacks;
		const roles = ROLES[view.folding?.ofStack[stack] ?? 0];
		const [first, last] = [offsets[stack], offsets[stack + 1]];
		let end = this.offsets[stack];
		let box = first;
		let isOpen = 0;
		for (let position = first; position < last; position++) {
			const role = position - first < roles.length ? roles[position - first] : ROLE_SHOWN;
			if (role === ROLE_SHOWN) isOpen = unfolded[frames[position]];
			if (role === ROLE_SHOWN || (role === ROLE_FOLDED && isOpen)) {
				positions[end++] = box = position;
			} else if (role === ROLE_FOLDED) {
				foldedCounts[box]++;
				foldedLasts[box] = frames[position];
			}
			boxes[position] = box;
		}
		this.offsets[stack + 1] = end;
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

	/** The position that is drawn for this one. @param {number} position */
	boxOf(position) {
		return this.compact ? this.boxes[position] : position;
	}
}
