// Draws one panel, zoomed to a frame.
import { svg } from "./dom.js";
import { fitLabel, fits } from "./labels.js";

/** @typedef {import("./frames.js").Frame} Frame */
/** @typedef {import("./search.js").Search} Search */
/** @typedef {{frame: Frame, x: number, width: number}} Box */

const LABEL_INSET = 3;
const MATCH_COLOR = "#f26bf2";
const MAX_ROWS = 300;
const ANCESTORS_WHEN_DEEP = 10;
/** More elements than this, and a click no longer feels instant. */
const MAX_BOXES = 900;
const MIN_PIXELS = 0.25;
const OUTLINED_WIDTH = 8;

export class Canvas {
	/** @param {import("./describe.js").Describer} describer @param {Side | null} side null draws the union of both */
	constructor(describer, side) {
		this.describer = describer;
		this.side = side;
		this.layout = describer.view.layout;
		this.element = svg("svg", {
			class: "canvas",
			"font-family": this.layout.font,
			"font-size": this.layout.fontSize,
		});
		/** @type {Map<Element, Frame>} */
		this.frameOf = new Map();
		/** @type {Map<Frame, Element>} */
		this.elementOf = new Map();
		/** Zooming never makes it lower, so that the page stays where it is. */
		this.leastRows = 0;
	}

	/** @param {Frame} frame */
	size(frame) {
		return this.side === null ? frame.width : this.describer.figures(frame)[this.side];
	}

	/** The two sides share a scale, so that the smaller one looks it. @param {Frame} zoom @param {number} width */
	pixelsPerUnit(zoom, width) {
		const { reference, factors } = this.describer.view.scale;
		const whole = this.side === null ? zoom.width : Math.max(...this.describer.figures(zoom));
		return width / (Math.max(whole, zoom.parent ? 0 : reference * factors[0]) || 1);
	}

	/** Takes the widest frames first: in passes, each of which admits half the width of the last.
	 * @param {Frame} zoom @param {number} width @param {number} lastDepth */
	place(zoom, width, lastDepth) {
		const scale = this.pixelsPerUnit(zoom, width);
		const thinnest = Math.max(
			this.layout.minWidth * (this.layout.minWidthIsShare ? width : 1),
			MIN_PIXELS,
		);
		/** @type {Box[]} */
		const boxes = [];
		let waiting = [{ frame: zoom, x: 0, width: this.size(zoom) * scale }];
		for (let least = Math.max(16, thinnest); ; least = Math.max(least / 2, thinnest)) {
			const before = { count: boxes.length, waiting: [...waiting] };
			const thin = [];
			for (let box; (box = waiting.pop());) {
				if ((box.width < least && box.frame !== zoom) || box.frame.depth > lastDepth) {
					thin.push(box);
					continue;
				}
				boxes.push(box);
				let x = box.x;
				for (const frame of box.frame.children) {
					if (this.side === null) x = box.x + frame.offset * scale;
					waiting.push({ frame, x, width: this.size(frame) * scale });
					x += this.size(frame) * scale;
				}
			}
			if (before.count && boxes.length > MAX_BOXES)
				return { boxes: boxes.slice(0, before.count), thin: before.waiting };
			if (least === thinnest) return { boxes, thin };
			waiting = thin;
		}
	}

	/** @param {Box} box @param {number} y @param {Search | null} search */
	drawBox({ frame, x, width }, y, search) {
		const { describer, layout } = this;
		const extras = describer.view.attributes[frame.name] ?? {};
		const height = layout.rowHeight - Number(layout.rowHeight > 4);
		const fill = search?.matches(frame) ? MATCH_COLOR : describer.color(frame);
		const group = svg(
			"g",
			extras.group,
			svg("title", {}, extras.title ?? describer.tooltip(frame, this.side)),
			svg("rect", { x, y, width, height, fill }),
		);
		const cells = Math.floor((width - 2 * LABEL_INSET) / (layout.fontSize * layout.fontWidth));
		if (cells >= 1 && layout.rowHeight >= layout.fontSize) {
			const name = describer.name(frame);
			const presence = describer.presence(frame);
			const marked =
				presence === "new" || presence === "removed" ? `${name} (${presence})` : name;
			const label = fits(marked, cells) ? marked : fitLabel(name, cells);
			if (label)
				group.append(
					svg(
						"text",
						{ x: x + LABEL_INSET, y: y + height / 2 + layout.fontSize * 0.35 },
						label,
					),
				);
		}
		this.frameOf.set(group, frame);
		this.elementOf.set(frame, group);
		return extras.link ? svg("a", extras.link, group) : group;
	}

	/** One path of slivers, where matches lie in frames too thin to draw.
	 * @param {Box[]} thin @param {Search} search @param {(depth: number) => number} top */
	drawHiddenMatches(thin, search, top) {
		const slivers = new Set();
		for (const { frame, x, width } of thin) {
			if (width && search.leadsToMatch(frame))
				slivers.add(
					`M${Math.floor(x)} ${top(frame.depth)}h${Math.ceil(width)}v${this.layout.rowHeight - 1}h-${Math.ceil(width)}z`,
				);
		}
		return svg("path", {
			d: [...slivers].join(""),
			fill: MATCH_COLOR,
			"pointer-events": "none",
		});
	}

	/** @param {Frame} zoom @param {number} width @param {boolean} downwards @param {Search | null} search */
	draw(zoom, width, downwards, search) {
		if (zoom.parent && !this.leastRows) this.draw(zoom.root, width, downwards, null);
		const firstDepth = zoom.depth > MAX_ROWS / 2 ? zoom.depth - ANCESTORS_WHEN_DEEP : 0;
		const { boxes, thin } = this.place(zoom, width, firstDepth + MAX_ROWS - 1);
		const deepest = boxes.reduce(
			(depth, box) =>
				box.width < this.layout.leastRowWidth ? depth : Math.max(depth, box.frame.depth),
			zoom.depth,
		);
		for (const box of boxes) if (box.frame.depth === deepest + 1) thin.push(box);
		const needed =
			deepest -
			firstDepth +
			1 +
			Number(!!search && thin.some((box) => box.frame.depth > deepest));
		if (!zoom.parent) this.leastRows = needed;
		const rows = Math.max(needed, this.leastRows);
		const top = (/** @type {number} */ depth) =>
			(downwards ? depth - firstDepth : rows - 1 - depth + firstDepth) *
			this.layout.rowHeight;
		const ancestors = svg("g", { class: "ancestors" });
		const frames = svg("g");

		this.frameOf.clear();
		this.elementOf.clear();
		for (let frame = zoom.parent; frame && frame.depth >= firstDepth; frame = frame.parent) {
			ancestors.append(this.drawBox({ frame, x: 0, width }, top(frame.depth), search));
		}
		let outlines = "";
		for (const box of boxes) {
			if (box.frame.depth > deepest) continue;
			frames.append(this.drawBox(box, top(box.frame.depth), search));
			if (box.width >= OUTLINED_WIDTH)
				outlines += `M${box.x} ${top(box.frame.depth)}v${this.layout.rowHeight}`;
		}
		frames.append(svg("path", { class: "outlines", d: outlines }));
		if (search) frames.append(this.drawHiddenMatches(thin, search, top));
		this.element.setAttribute("width", String(width));
		this.element.setAttribute("height", String(rows * this.layout.rowHeight));
		this.element.replaceChildren(ancestors, frames);
	}
}
