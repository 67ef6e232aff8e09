// When each stack was waiting, as render/flamegraph/intervals.h writes it, and its weight in a range.
import { constants, view } from "./view.js";

/** @typedef {{stack: number, tid: number, start: number, end: number}} Interval */

export class Intervals {
	/** @param {import("./stacks.js").Stacks} stacks */
	constructor(stacks) {
		const parse = (/** @type {string} */ digits) =>
			parseInt(digits, constants.EMBED_INDEX_BASE);
		this.stacks = stacks;
		/** @type {Interval[]} */
		this.list = [];
		for (const group of (view.intervals ?? "").split(";").slice(1)) {
			const [owner, ...pairs] = group.split(" ");
			const [stack, tid] = owner.split(":").map(parse);
			let start = 0;
			for (const pair of pairs) {
				const [gap, length] = pair.split(",").map(parse);
				start += gap;
				this.list.push({ stack, tid, start, end: start + length });
			}
		}
	}

	/** Each stack's nanoseconds. @param {TimeRange} range */
	sumWithin({ from, to, tid }) {
		const sums = new Float64Array(this.stacks.count);
		for (const each of this.list) {
			if (!tid || each.tid === tid)
				sums[each.stack] += Math.max(
					Math.min(each.end, to) - Math.max(each.start, from),
					0,
				);
		}
		return sums;
	}

	/** The nanoseconds of the whole recording that have no times here, and so are in no range. */
	untimed() {
		const { stacks } = this;
		const timed = this.sumWithin({ from: 0, to: Infinity, tid: 0 });
		const totals = { stalls: 0, idle: 0, running: 0 };
		stacks.recordedWeights.forEach((weight, stack) => {
			if (stacks.graphs[stack]) return;
			const ns = weight * view.graphs[0].scale.ns - timed[stack];
			const isRunning = stacks.kind(stack) === constants.KIND_RUNNING;
			// Weights are rounded, and a difference that small is not time left out.
			if (ns > 2 * view.graphs[0].scale.ns)
				totals[isRunning ? "running" : stacks.isIdle(stack) ? "idle" : "stalls"] += ns;
		});
		return totals;
	}

	/** The longest stall of a thread that touches a range. @param {TimeRange} range */
	longestStall({ from, to, tid }) {
		return this.list
			.filter((each) => each.tid === tid && each.start < to && from < each.end)
			.filter((each) => !this.stacks.isIdle(each.stack))
			.sort((a, b) => b.end - b.start - (a.end - a.start))
			.at(0);
	}
}
