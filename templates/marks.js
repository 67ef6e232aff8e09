// Which stacks belong to which finding, and the frame of each that carries its number.

/** A stack has one mark, unless it runs through several services that each have a finding. */
export class Marks {
	constructor() {
		/** @type {Mark[]} */
		this.runs = [];
		/** For each position, a bit for each finding that is marked there. */
		this.bits = new Uint8Array();
		/** Of those frames. @type {Set<number>} */
		this.names = new Set();
	}

	/** @param {number[]} numbers as marks_json() in render/flamegraph/view.c writes them
	 * @param {number} firstStack */
	add(numbers, firstStack) {
		for (let at = 0; at < numbers.length; at += 4) {
			const [number, level, first, count] = numbers.slice(at, at + 4);
			this.runs.push({ number, level, first: firstStack + first, count });
		}
	}

	/** @param {number} number */
	has(number) {
		return this.runs.some((run) => run.number === number);
	}

	/** @param {(stack: number, level: number, number: number) => void} visit */
	forEach(visit) {
		for (const { number, level, first, count } of this.runs)
			for (let stack = first; stack < first + count; stack++) visit(stack, level, number);
	}

	/** For each stack, 1 if it is the finding's. @param {number} wanted @param {number} count */
	stacksOf(wanted, count) {
		const chosen = new Uint8Array(count);
		for (const { number, first, count } of this.runs)
			if (number === wanted) chosen.fill(1, first, first + count);
		return chosen;
	}

	/** Call it once all are added. A marked frame is never folded, so this holds in every view.
	 * @param {import("./stacks.js").Stacks} stacks */
	place({ offsets, frames, count }) {
		this.bits = new Uint8Array(offsets[count]);
		this.forEach((stack, level, number) => {
			this.bits[offsets[stack] + level] |= 1 << (number - 1);
			this.names.add(frames[offsets[stack] + level]);
		});
	}
}
