// Choosing a range of time in a report's timeline, which redraws the graph for that range.
import { button, html, svg } from "./dom.js";
import { formatTime } from "./numbers.js";

/** In the timeline's own pixels: a shorter drag is a click, which reaches this far for a stall. */
const CLICK_REACH = 3;

/** @typedef {{tid: number, stack: number, woken: number | undefined, start: number, end: number, queued: number}} SingleWait */

/** @param {import("./stacks.js").Stacks} stacks @param {NonNullable<View["timeline"]>} places */
function readSingleWaits(stacks, places) {
	/** @type {SingleWait[]} */
	const waits = [];
	for (const { type, metric, id, key, reason, tid, rows } of stacks.profile.details[0]) {
		const found = (type === "waits" && !metric && places.stacks[key]) || [];
		const stack = found.find(
			(each) =>
				!stacks.isWoken(each) &&
				stacks.view.colors.reasons[stacks.reason(each)].name === reason,
		);
		if (stack === undefined) continue;
		const woken = stacks.isIdle(stack) ? found.find((each) => stacks.isWoken(each)) : undefined;
		const offset = Number(places.offsets[id]) || 0;
		for (const [start, length, queued] of rows)
			waits.push({
				tid,
				stack,
				woken,
				start: offset + start,
				end: offset + start + length,
				queued,
			});
	}
	return waits;
}

export class Timeline {
	/** @param {import("./viewer.js").Viewer} viewer @param {SVGSVGElement} chart @param {NonNullable<View["timeline"]>} places */
	constructor(viewer, chart, places) {
		this.viewer = viewer;
		this.chart = chart;
		this.length = Number(chart.dataset.ns);
		this.waits = readSingleWaits(viewer.stacks, places);

		const plot = /** @type {SVGRectElement} */ (chart.querySelector(".curve"));
		this.left = plot.x.baseVal.value;
		this.width = plot.width.baseVal.value;
		this.band = svg("rect", {
			class: "band",
			width: 0,
			height: plot.y.baseVal.value + plot.height.baseVal.value,
		});
		chart.append(this.band);

		this.fields = ["From", "To"].map((name) =>
			html("input", {
				type: "number",
				min: 0,
				step: "any",
				"aria-label": `${name}, in seconds`,
			}),
		);
		this.status = html("span", { role: "status" });
		chart.after(
			html(
				"p",
				{ class: "range" },
				"From ",
				this.fields[0],
				" to ",
				this.fields[1],
				" s ",
				button("Whole recording", "Draw the graph for all of the time", () => this.reset()),
				" ",
				this.status,
			),
		);
		this.listen();
		this.showWhole();
	}

	listen() {
		/** @type {number | null} */
		let anchor = null;
		for (const field of this.fields) {
			field.addEventListener("change", () =>
				this.choose(
					Number(this.fields[0].value) * 1e9,
					Number(this.fields[1].value) * 1e9 || this.length,
				),
			);
		}
		this.chart.addEventListener("pointerdown", (event) => {
			anchor = this.timeAt(event);
			this.chart.setPointerCapture(event.pointerId);
		});
		this.chart.addEventListener(
			"pointermove",
			(event) => anchor !== null && this.mark(anchor, this.timeAt(event)),
		);
		this.chart.addEventListener("pointercancel", () => (anchor = null));
		this.chart.addEventListener("pointerup", (event) => {
			const [from, to] = [anchor, this.timeAt(event)];
			anchor = null;
			if (from === null) return;
			if (Math.abs(to - from) > this.reach)
				this.choose(Math.min(from, to), Math.max(from, to));
			else this.chooseStall(event);
		});
	}

	get reach() {
		return (CLICK_REACH / this.width) * this.length;
	}

	/** @param {PointerEvent} event */
	timeAt(event) {
		const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(
			this.chart.getScreenCTM()?.inverse(),
		);
		return Math.min(Math.max((x - this.left) / this.width, 0), 1) * this.length;
	}

	/** @param {number} a @param {number} b */
	mark(a, b) {
		this.band.setAttribute(
			"x",
			String(this.left + (Math.min(a, b) / this.length) * this.width),
		);
		this.band.setAttribute("width", String((Math.abs(b - a) / this.length) * this.width));
	}

	/** The longest stall under the pointer, if there is one. @param {PointerEvent} event */
	chooseStall(event) {
		const time = this.timeAt(event);
		const lane = document
			.elementsFromPoint(event.clientX, event.clientY)
			.find((element) => element.matches(".lane"));
		const [stall] = this.waits
			.filter(
				({ tid, stack, start, end }) =>
					String(tid) === lane?.getAttribute("data-tid") &&
					!this.viewer.stacks.isIdle(stack) &&
					start - this.reach <= time &&
					time <= end + this.reach,
			)
			.sort((a, b) => b.end - b.start - (a.end - a.start));
		if (stall) this.choose(stall.start, stall.end);
		else this.reset();
	}

	/** @param {number} from @param {number} to */
	choose(from, to) {
		const { stacks, view } = this.viewer;
		const sums = new Float64Array(stacks.count);
		const overlap = (/** @type {number} */ start, /** @type {number} */ end) =>
			Math.max(Math.min(end, to) - Math.max(start, from), 0);
		let timed = 0;

		if (!(from < to)) return this.reset();
		for (const { stack, woken, start, end, queued } of this.waits) {
			const split = woken === undefined ? end : end - queued;
			sums[stack] += overlap(start, split);
			sums[woken ?? stack] += overlap(split, end);
			timed += end - start;
		}
		this.viewer.reweigh(Array.from(sums, (ns) => Math.round(ns / view.scale.ns)));
		this.mark(from, to);

		const seconds = [from, to].map((ns) => String(Number((ns / 1e9).toFixed(6))));
		const whole =
			stacks.recordedWeights.reduce((sum, weight) => sum + weight, 0) * view.scale.ns;
		const untimed =
			whole - timed > view.scale.ns * stacks.count
				? ` It leaves out waits too short to have times here: ${formatTime(whole - timed)} in the whole recording.`
				: "";
		this.fields.forEach((field, end) => (field.value = seconds[end]));
		this.status.textContent = `The graph shows these ${formatTime(to - from)}, as --from ${seconds[0]} --to ${seconds[1]} would.${untimed}`;
	}

	reset() {
		this.viewer.reweigh(this.viewer.stacks.recordedWeights);
		this.showWhole();
	}

	showWhole() {
		this.mark(0, 0);
		for (const field of this.fields) field.value = "";
		this.status.textContent = "Drag over a range, or click a stall, to draw the graph for it.";
	}
}
