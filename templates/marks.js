// Which stacks belong to which finding, and the frame of each that carries its number.

/** A stack has one mark, unless it runs through several services that each have a finding. */
export class Marks {
	constructor() {
		/** @type {Mark[]} */
		this.runs = [];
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

	/** For each drawn position, a bit for each finding that is marked there.
	 * @param {import("./paths.js").Paths} paths */
	place(paths) {
		const { offsets, count } = paths.stacks;
		const bits = new Uint8Array(offsets[count]);
		this.forEach((stack, level, number) => {
			bits[paths.boxOf(stack, offsets[stack] + level)] |= 1 << (number - 1);
		});
		return bits;
	}
}
