// The stacks as they are drawn: without folded frames, and turned round in the reversed graph.
//
// A position is an index into `stacks.frames`, and stays the same in every view. A level is a row.
// If app;run;dispatch;handle starts at position 40, and `dispatch` is folded into `run`, then its
// levels 0, 1 and 2 have the positions 40, 41 and 43.
import { constants, view } from "./view.js";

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

		const unfolded = new Set(state.unfolded.map((name) => stacks.names.indexOf(name)));
		for (let stack = 0; stack < stacks.count; stack++) {
			this.addStack(stack, unfolded);
			if (this.reversed) this.reverseStack(stack);
		}
	}

	/** @param {number} stack @param {Set<number>} unfolded */
	addStack(stack, unfolded) {
		const { frames, offsets } = this.stacks;
		const roles = (this.compact && view.folding?.roles[view.folding.ofStack[stack]]) || "";
		let end = this.offsets[stack];
		let isOpen = false;
		for (let position = offsets[stack]; position < offsets[stack + 1]; position++) {
			const level = position - offsets[stack];
			const role = level < roles.length ? Number(roles[level]) : constants.ROLE_SHOWN;
			if (role === constants.ROLE_SHOWN)
				isOpen = this.compact && unfolded.has(frames[position]);
			if (role === constants.ROLE_SHOWN || (role === constants.ROLE_FOLDED && isOpen))
				this.positions[end++] = position;
			if (!this.compact) continue;
			const box = (this.boxes[position] = this.positions[end - 1]);
			if (role === constants.ROLE_FOLDED && !isOpen) {
				this.foldedCounts[box]++;
				this.foldedLasts[box] = frames[position];
			}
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
