// One panel of the graph: its heading, its canvas and, in a report of a diff, before and after.
import { Canvas } from "./canvas.js";
import { Describer } from "./describe.js";
import { button, html } from "./dom.js";
import { constants, view } from "./view.js";

/** Of a row. */
const MOSTLY_THIN = 0.25;

export class Panel {
	/** @param {import("./viewer.js").Viewer} viewer @param {PanelView} caption @param {boolean} sideBySide */
	constructor(viewer, caption, sideBySide) {
		this.viewer = viewer;
		this.caption = caption;
		this.describer = new Describer(viewer.stacks, caption);
		this.canvases = (sideBySide ? /** @type {const} */ ([null, 1, 0]) : [null]).map(
			(side) => new Canvas(this.describer, side),
		);
		this.title = html("b", {}, caption.heading ?? "");
		this.explanation = html("span", { class: "aside" }, caption.explanation ?? "");
		this.opener = button("", "Draw this panel in full, or as a strip", () =>
			viewer.update({
				stripIsOpen: this.isStrip,
				...(this.isZoomed && { path: [], panel: 0 }),
			}),
		);
		this.closer = button("Show all", "Draw the other stacks again (Esc)", () => viewer.reset());

		const [union, ...sides] = this.canvases.map((canvas) =>
			html("div", { class: "holder" }, canvas.element),
		);
		this.pair = html(
			"div",
			{ class: "pair" },
			...sides.map((holder, side) =>
				html("div", {}, html("p", { class: "aside" }, side ? "After" : "Before"), holder),
			),
		);
		this.remark = html("p", { class: "note" });
		this.element = html("div", { class: "panel" }, union, this.remark, this.pair);
		if (caption.heading)
			this.element.prepend(
				html(
					"p",
					{ class: "heading" },
					this.title,
					" ",
					this.explanation,
					" ",
					this.opener,
					this.closer,
				),
			);
	}

	get root() {
		return this.viewer.roots[this.viewer.panels.indexOf(this)];
	}

	get showsFinding() {
		return this.root.panelWeights !== this.root.weights;
	}

	/** Whether it is the first panel that has the chosen finding. */
	get leadsFinding() {
		return (
			this.showsFinding && this.viewer.roots.find((root) => root.members.length) === this.root
		);
	}

	get isZoomed() {
		return this.viewer.zoom?.root === this.root;
	}

	/** Whoever chooses a range is looking for its stalls, however small. */
	get canBeStrip() {
		const { allFrames, range } = this.viewer.state;
		const isSought = (range && this.caption.holds !== "idle") || this.leadsFinding;
		return !!this.caption.strip && !allFrames && !isSought && !this.viewer.paperWidth;
	}

	get isStrip() {
		return this.canBeStrip && !this.viewer.state.stripIsOpen && !this.isZoomed;
	}

	/** Call for every panel before drawing any, so that the page is laid out only once. */
	measure() {
		const fixed = view.layout.width && view.layout.width - 2 * constants.MARGIN;
		const { paperWidth } = this.viewer;
		return this.canvases.map(({ side, element }) =>
			side === null
				? fixed || paperWidth || this.viewer.graphs.clientWidth
				: paperWidth / 2 || (element.parentElement?.clientWidth ?? 0),
		);
	}

	drawHeading() {
		const { range, finding } = this.viewer.state;
		const heading = this.caption.heading ?? "";
		const total = () => this.describer.scale.weight(0, this.root.exactWeight(0));
		this.title.textContent = range ? heading.replace(/: .*/, `: ${total()}`) : heading;
		this.explanation.textContent = range ? "in the chosen range" : this.caption.explanation;
		if (this.showsFinding)
			this.explanation.textContent = `finding ${finding} alone: ${total()}`;
		this.closer.hidden = !this.showsFinding;
		this.opener.hidden = !this.canBeStrip;
		this.opener.textContent = this.isStrip ? "Open" : "Close";
		this.opener.setAttribute("aria-expanded", String(!this.isStrip));
	}

	/** @param {number[]} widths */
	draw(widths) {
		const { state, zoom, search } = this.viewer;
		this.drawHeading();
		// Only the threads' waits have times.
		this.element.hidden =
			(!!state.range && this.caption.graph > 0) || (this.showsFinding && !this.leadsFinding);
		if (this.element.hidden) {
			for (const canvas of this.canvases) canvas.clear();
			return;
		}
		this.pair.classList.toggle("closed", this.isStrip);
		this.canvases.forEach((canvas, index) =>
			canvas.draw((this.isZoomed && zoom) || this.root, {
				width: widths[index],
				downwards: state.shape.endsWith("icicle"),
				strip: this.isStrip ? this.caption.strip : 0,
				search,
			}),
		);
		this.remark.textContent =
			this.canvases[0].thinShare > MOSTLY_THIN
				? "Grey stands for frames that are too thin to draw. Zoom in, or search, to see them."
				: "";
	}
}
