// A report's timeline. Dragging, clicking a stall and the two fields each set the view's range.
import { button, html, svg } from "./dom.js";
import { Intervals } from "./intervals.js";
import { withoutSuffix } from "./labels.js";
import { formatTime } from "./numbers.js";
import { view } from "./view.js";

/** In the timeline's own pixels: a shorter drag is a click, which reaches this far for a stall. */
const CLICK_REACH = 3;
const TIMELINE_HELP = "Drag over a range, or click a stall, to draw the graph for it.";

/** @param {number} ns */
const inSeconds = (ns) => String(Number((ns / 1e9).toFixed(6)));

export class Timeline {
	/** @param {import("./viewer.js").Viewer} viewer @param {SVGSVGElement} chart */
	constructor(viewer, chart) {
		this.viewer = viewer;
		this.chart = chart;
		this.length = Number(chart.dataset.ns);
		this.intervals = new Intervals(viewer.stacks);

		const plot = /** @type {SVGRectElement} */ (chart.querySelector(".curve"));
		this.left = plot.x.baseVal.value;
		this.width = plot.width.baseVal.value;
		this.band = svg("rect", {
			class: "band",
			width: 0,
			height: plot.y.baseVal.value + plot.height.baseVal.value,
		});
		chart.append(this.band);

		this.fields = ["From", "To"].map((name, end) =>
			html("input", {
				inputmode: "decimal",
				placeholder: end ? inSeconds(this.length) : "0",
				"aria-label": `${name}, in seconds`,
			}),
		);
		this.status = html("p", { class: "range-status", role: "status" });
		this.stack = html("p", { class: "stall-stack aside" });
		/** Above the graph, which may be in sight while the timeline is not. */
		this.reminder = html("p", { class: "reminder" });
		viewer.graphs.before(this.reminder);
		chart.parentElement?.after(
			html(
				"p",
				{ class: "range" },
				"From ",
				this.fields[0],
				" to ",
				this.fields[1],
				" s ",
				this.resetButton(),
			),
			this.status,
			this.stack,
		);
		this.listen();
	}

	resetButton() {
		return button("Whole recording", "Draw the graph for all of the time", () => {
			this.choose(null);
			this.describe(null);
		});
	}

	listen() {
		/** @type {number | null} */
		let pressedAt = null;
		for (const field of this.fields) field.addEventListener("change", () => this.chooseTyped());
		this.chart.addEventListener("pointerdown", (event) => {
			pressedAt = this.timeAt(event);
			this.chart.setPointerCapture(event.pointerId);
		});
		this.chart.addEventListener(
			"pointermove",
			(event) => pressedAt !== null && this.drawBand(pressedAt, this.timeAt(event)),
		);
		this.chart.addEventListener("pointercancel", () => {
			pressedAt = null;
			this.describe(this.viewer.state.range);
		});
		this.chart.addEventListener("pointerup", (event) => {
			const [a, b] = [pressedAt, this.timeAt(event)];
			pressedAt = null;
			if (a === null) return;
			if (Math.abs(b - a) <= this.reach) this.chooseStall(event);
			else this.choose({ from: Math.min(a, b), to: Math.max(a, b), tid: 0 });
		});
	}

	get reach() {
		return (CLICK_REACH / this.width) * this.length;
	}

	/** In whole microseconds, as the fields show it. @param {PointerEvent} event */
	timeAt(event) {
		const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(
			this.chart.getScreenCTM()?.inverse(),
		);
		const share = Math.min(Math.max((x - this.left) / this.width, 0), 1);
		return Math.round((share * this.length) / 1000) * 1000;
	}

	/** @param {number} a @param {number} b */
	drawBand(a, b) {
		const pixels = (/** @type {number} */ ns) => Math.min(ns / this.length, 1) * this.width;
		this.band.setAttribute("x", String(this.left + pixels(Math.min(a, b))));
		this.band.setAttribute("width", String(Math.abs(pixels(b) - pixels(a))));
	}

	/** The graph above changes its height. The timeline stays where it is, unless the graph
	 * would then be out of sight. @param {TimeRange | null} range */
	choose(range) {
		const { top } = this.chart.getBoundingClientRect();
		this.viewer.update({ range, ...this.viewer.zoomState(null) });
		if (top < innerHeight)
			this.viewer.scroller.by(this.chart.getBoundingClientRect().top - top);
		const graph = this.viewer.panels.find((panel) => !panel.element.hidden);
		if (range) this.viewer.scroller.show(graph?.canvases[0].element);
	}

	/** @param {PointerEvent} event */
	chooseStall(event) {
		const time = this.timeAt(event);
		const lane = document
			.elementsFromPoint(event.clientX, event.clientY)
			.find((element) => element.matches(".lane"));
		const tid = Number(lane?.getAttribute("data-tid"));
		const stall = this.intervals.longestStall({
			from: time - this.reach,
			to: time + this.reach,
			tid,
		});
		if (stall) return this.choose({ from: stall.start, to: stall.end, tid });
		this.describe(this.viewer.state.range);
		this.status.prepend("This page has no stall there. ");
	}

	/** An empty field is the start, or the end. A comma is taken for a decimal point. */
	get typed() {
		return this.fields.map(({ value }, end) =>
			value.trim() ? Math.round(Number(value.replace(",", ".")) * 1e9) : end * this.length,
		);
	}

	/** @param {number} from @param {number} to */
	problemWith(from, to) {
		const pastEnd = `is past the end of the recording, which is ${formatTime(this.length)} long.`;
		if (!(from >= 0 && Number.isFinite(to)))
			return "From and To are numbers of seconds, such as 1.5.";
		if (from >= this.length) return `From ${pastEnd}`;
		// The length is shown with three digits, and may be typed so.
		if (to > this.length * 1.005) return `To ${pastEnd}`;
		return to <= from ? "To must be later than From." : "";
	}

	chooseTyped() {
		const [from, to] = this.typed;
		const problem = this.problemWith(from, to);
		if (problem) {
			this.status.textContent = `${problem} The graph is unchanged.`;
			this.fields[Number(from >= 0 && from < this.length)].setAttribute(
				"aria-invalid",
				"true",
			);
			return;
		}
		const isEmpty = this.fields.every((field) => !field.value.trim());
		this.choose(isEmpty ? null : { from, to, tid: 0 });
		this.describe(this.viewer.state.range);
	}

	/** The viewer calls this when its range changes. @param {TimeRange | null} range */
	show(range) {
		const { stacks } = this.viewer;
		stacks.reweigh(
			range
				? Array.from(this.intervals.sumWithin(range), (ns) =>
						Math.round(ns / view.graphs[0].scale.ns),
					)
				: stacks.recordedWeights,
		);
		this.describe(range);
	}

	/** @param {TimeRange | null} range */
	describe(range) {
		const { from, to, tid } = range ?? { from: 0, to: 0, tid: 0 };
		const { typed } = this;
		this.fields.forEach((field, end) => {
			const ns = end ? to : from;
			// What the reader typed stays as it was typed.
			if (!range || typed[end] !== ns) field.value = range ? inSeconds(ns) : "";
			field.removeAttribute("aria-invalid");
		});
		this.drawBand(from, to);
		this.stack.textContent = "";
		this.status.textContent = TIMELINE_HELP;
		this.reminder.replaceChildren();
		if (!range) return;

		const thread = tid ? `thread ${tid}, ` : "";
		this.reminder.append(
			`Only ${thread}from ${inSeconds(from)} s to ${inSeconds(to)} s. `,
			this.resetButton(),
		);
		const stall = this.intervals.longestStall(range);
		if (stall) this.describeStall(stall);
		else this.describeRange(range);
	}

	/** @param {import("./intervals.js").Interval} stall */
	describeStall({ stack, tid, start, end }) {
		const { stacks, paths } = this.viewer;
		const thread = stacks.names[stacks.threads[stack]];
		const drawn = [...paths.positionsOf(stack)].sort((a, b) => a - b).slice(1);
		const spell = (/** @type {number[]} */ positions) =>
			positions.map((at) => withoutSuffix(stacks.names[stacks.frames[at]])).join(" \u2192 ");
		const waiter = drawn.filter((at) => at < stacks.wakerStarts[stack]);
		// A waker's frames follow its mark, from its leaf to its name.
		const waker = drawn
			.filter((at) => stacks.isInWaker(stack, at))
			.slice(1)
			.reverse();
		const reason = stacks.isWoken(stack)
			? "woken, waiting for a CPU"
			: view.colors.reasons[stacks.reason(stack)].name;
		this.status.textContent = `Thread ${thread} (${tid}) stalled for ${formatTime(end - start)} at ${inSeconds(start)} s: ${reason}. The graph shows this stall.`;
		this.stack.textContent = spell(waiter) + (waker.length ? `; woken by ${spell(waker)}` : "");
	}

	/** @param {TimeRange} range */
	describeRange({ from, to }) {
		const { stalls, idle, running } = this.intervals.untimed();
		const untimed = [
			stalls && `${formatTime(stalls)} of stalls`,
			idle && `${formatTime(idle)} of idle time`,
		].filter(Boolean);
		const command = `--from ${inSeconds(from)} --to ${inSeconds(to)}`;
		this.status.textContent = [
			`The graph shows these ${formatTime(Math.max(Math.min(to, this.length) - from, 0))}, as ${command} would.`,
			untimed.length &&
				`It leaves out waits that have no times on this page: ${untimed.join(" and ")} in the whole recording.`,
			running && "Time on the CPU is sampled without times, so it is in no range.",
		]
			.filter(Boolean)
			.join(" ");
	}
}
