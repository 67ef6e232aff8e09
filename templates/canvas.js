// Draws one panel, zoomed to a frame.
import { fade } from "./describe.js";
import { svg } from "./dom.js";
import { constants, view } from "./view.js";

/** @typedef {import("./frames.js").Frame} Frame */
/** @typedef {import("./search.js").Search} Search */
/** @typedef {{frame: Frame, x: number, width: number}} Box */
/** Neighbours in a row that are never drawn at this zoom, and so get no Frame.
 * @typedef {{members: Int32Array, depth: number, x: number, width: number}} Sliver */
/** @typedef {{width: number, downwards: boolean, strip: number, search: Search | null}} Drawing */

const MATCH_COLOR = "#f26bf2";
const HOLDS_MATCH_COLOR = "#f9b5f9";
const THIN_COLOR = "#9aa0a6";
const ANCESTOR_FADE = 0.4;
const ANCESTORS_WHEN_DEEP = 10;
/** More elements than this, and a click no longer feels instant. */
const MAX_BOXES = 900;
const MIN_PIXELS = 0.25;

/** What unsure time is covered with. Every canvas of a page refers to this one. */
export function hatchPattern() {
	const size = { width: constants.HATCH_PITCH, height: constants.HATCH_PITCH };
	const pattern = svg(
		"pattern",
		{ id: "hatch", patternUnits: "userSpaceOnUse", patternTransform: "skewX(-45)", ...size },
		svg("rect", {
			...size,
			width: size.width / 2,
			fill: "#fff",
			opacity: constants.HATCH_OPACITY,
		}),
	);
	return svg("svg", { class: "patterns", "aria-hidden": "true" }, pattern);
}

/** @param {number} number @param {number} x @param {number} y */
function drawBadge(number, x, y) {
	const { BADGE_SIZE: size, BADGE_FONT_SIZE: fontSize } = constants;
	return svg(
		"g",
		{ class: "badge" },
		svg("rect", { x, y, width: size, height: size }),
		svg("text", { x: x + size / 2, y: y + fontSize, "font-size": fontSize }, String(number)),
	);
}

/** @param {Box} box @returns {Sliver} */
const asSliver = ({ frame, x, width }) => ({
	members: frame.members,
	depth: frame.depth,
	x,
	width,
});

export class Canvas {
	/** @param {import("./describe.js").Describer} describer @param {Side | null} side null draws the union of both */
	constructor(describer, side) {
		this.describer = describer;
		this.side = side;
		this.layout = view.layout;
		this.element = svg("svg", {
			class: "canvas",
			"font-family": this.layout.font,
			"font-size": this.layout.fontSize,
		});
		/** @type {Map<Element, Frame>} */
		this.frameOf = new Map();
		/** @type {Map<Frame, Element>} */
		this.elementOf = new Map();
		this.cursor = svg("g", { class: "cursor" });
		/** Of the last drawing's width, the most that one row has in frames too thin to draw. */
		this.thinShare = 0;
		/** Zooming never makes it lower, so that the page stays where it is. */
		this.leastRows = 0;
		/** The root that those rows were counted for. @type {Frame | null} */
		this.counted = null;
	}

	/** @param {Frame} frame */
	size(frame) {
		return this.side === null ? frame.width : this.describer.figures(frame)[this.side];
	}

	/** The two sides share a scale, so that the smaller one looks it. @param {Frame} zoom @param {number} width */
	pixelsPerUnit(zoom, width) {
		const { reference, factors } = this.describer.scale.view;
		const whole = this.side === null ? zoom.width : Math.max(...this.describer.figures(zoom));
		return width / (Math.max(whole, zoom.parent ? 0 : reference * factors[0]) || 1);
	}

	/** Adds a box for each of its children, or a sliver for neighbours that are under `thinnest`.
	 * @param {Box} box @param {{scale: number, thinnest: number}} sizes @param {Box[]} boxes @param {Sliver[]} slivers */
	placeChildren({ frame, x }, { scale, thinnest }, boxes, slivers) {
		const { names, widths, weights, starts, sorted } = frame.branches;
		const sizes = this.side === null ? widths : weights[this.side];
		const factor =
			this.side === null ? scale : scale * this.describer.scale.view.factors[this.side];
		let [offset, first, from] = [0, 0, x];
		const endSliver = (/** @type {number} */ end) => {
			const members = sorted.subarray(starts[first], starts[end]);
			if (x > from)
				slivers.push({ members, depth: frame.depth + 1, x: from, width: x - from });
		};
		for (let place = 0; place < names.length; offset += widths[place++]) {
			const width = sizes[place] * factor;
			const isThin = names[place] >= 0 && width < thinnest;
			// A sliver is about a pixel wide, so that a match within it is shown where it lies.
			if (!isThin || x - from >= 1) {
				if (place > first) endSliver(place);
				first = isThin ? place : place + 1;
				from = isThin ? x : x + width;
			}
			if (!isThin && names[place] >= 0)
				boxes.push({ frame: frame.childAt(place, offset), x, width });
			x += width;
		}
		if (names.length > first) endSliver(names.length);
	}

	/** Takes the widest frames first: in passes, each of which admits half the width of the last.
	 * @param {Frame} zoom @param {number} width @param {number} lastDepth */
	place(zoom, width, lastDepth) {
		const scale = this.pixelsPerUnit(zoom, width);
		const thinnest = Math.max(
			this.layout.minWidth * (this.layout.minWidthIsShare ? width : 1),
			MIN_PIXELS,
		);
		const [boxes, slivers] = /** @type {[Box[], Sliver[]]} */ ([[], []]);
		let waiting = [{ frame: zoom, x: 0, width: this.size(zoom) * scale }];
		for (let least = Math.max(16, thinnest); ; least = Math.max(least / 2, thinnest)) {
			const before = { boxes: boxes.length, slivers: slivers.length, waiting: [...waiting] };
			const thin = [];
			for (let box; (box = waiting.pop());) {
				if ((box.width < least && box.frame !== zoom) || box.frame.depth > lastDepth) {
					thin.push(box);
				} else if (boxes.push(box) > MAX_BOXES && before.boxes) {
					const kept = slivers.slice(0, before.slivers);
					return {
						boxes: boxes.slice(0, before.boxes),
						thin: kept.concat(before.waiting.map(asSliver)),
					};
				} else {
					this.placeChildren(box, { scale, thinnest }, waiting, slivers);
				}
			}
			if (least === thinnest) return { boxes, thin: slivers.concat(thin.map(asSliver)) };
			waiting = thin;
		}
	}

	/** @param {Frame} frame @param {Search | null} search @param {boolean} isAncestor */
	fillOf(frame, search, isAncestor) {
		if (search?.matches(frame)) return MATCH_COLOR;
		const color = this.describer.color(frame);
		const isDark = this.describer.rowOf(frame)?.isProcess;
		return isAncestor && !isDark ? fade(color, ANCESTOR_FADE) : color;
	}

	/** A line for each finding, as long as its time in the box, and its number.
	 * @param {Box} box @param {number} y @param {number} height */
	drawMarks({ frame, x, width }, y, height) {
		const { BADGE_SIZE, MARK_LINE_HEIGHT } = constants;
		const [lines, badges] = /** @type {SVGElement[][]} */ ([[], []]);
		let [taken, start] = [0, x];
		for (const mark of this.side === null ? frame.marks : []) {
			const length = (width * mark.width) / frame.width;
			const line = {
				x: start,
				y: y - MARK_LINE_HEIGHT / 2,
				width: length,
				height: MARK_LINE_HEIGHT,
			};
			lines.push(svg("g", { class: "mark", "data-number": mark.number }, svg("rect", line)));
			start += length;
			if (height < BADGE_SIZE || taken + BADGE_SIZE > width) continue;
			if (length < Math.min(BADGE_SIZE, width / 2)) continue;
			badges.push(drawBadge(mark.number, x + taken, y + (height - BADGE_SIZE) / 2));
			taken += BADGE_SIZE + 1;
		}
		return { elements: [...lines, ...badges], taken };
	}

	/** @param {Box} box @param {number} y @param {Drawing} drawing @param {boolean} isAncestor */
	drawBox(box, y, { search }, isAncestor) {
		const { describer, layout } = this;
		const { frame, x, width } = box;
		const { LABEL_INSET } = constants;
		const extras = view.attributes[frame.name] ?? {};
		const height = layout.rowHeight - Number(layout.rowHeight > 4);
		const row = describer.rowOf(frame);
		const fill = this.fillOf(frame, search, isAncestor);
		const group = svg(
			"g",
			extras.group,
			svg(
				"title",
				{},
				extras.title ?? describer.name(frame) + describer.facts(frame, this.side),
			),
			svg("rect", { x, y, width, height, fill }),
		);
		const cover = (/** @type {string} */ paint, share = 1) =>
			group.append(
				svg("rect", { class: "cover", x, y, width: width * share, height, fill: paint }),
			);
		const held = fill === MATCH_COLOR ? 0 : (search?.shareHeldBy(frame) ?? 0);
		if (held) cover(HOLDS_MATCH_COLOR, Math.min(Math.max(held, 1 / width), 1));
		if (frame.isUnsure || row?.hatched) cover("url(#hatch)");

		const { elements, taken } = this.drawMarks(box, y, height);
		const cells = Math.floor(
			(width - taken - 2 * LABEL_INSET) / (layout.fontSize * layout.fontWidth),
		);
		const label =
			cells >= 1 && layout.rowHeight >= layout.fontSize && describer.label(frame, cells);
		const place = { x: x + taken + LABEL_INSET, y: y + height / 2 + layout.fontSize * 0.35 };
		const isLight = row?.isProcess && fill !== MATCH_COLOR && !held;
		if (label) group.append(svg("text", isLight ? { ...place, fill: "#fff" } : place, label));
		group.append(...elements);
		this.frameOf.set(group, frame);
		this.elementOf.set(frame, group);
		return extras.link ? svg("a", extras.link, group) : group;
	}

	/** One path for frames that get no box of their own, or for a share of each.
	 * @param {Sliver[]} slivers @param {(sliver: Sliver) => number} shareOf
	 * @param {(depth: number) => number} top @param {import("./dom.js").Attributes} attributes */
	drawSlivers(slivers, shareOf, top, attributes) {
		/** For each row, the pixels that are covered. @type {Uint8Array[]} */
		const rows = [];
		const end = slivers.reduce((most, { x, width }) => Math.max(most, x + width), 0);
		for (const sliver of slivers) {
			const { depth, x, width } = sliver;
			const row = (rows[depth] ??= new Uint8Array(Math.ceil(end) + 2));
			row.fill(
				1,
				Math.floor(x),
				Math.floor(x) + (width && Math.ceil(width * shareOf(sliver))),
			);
		}

		let outline = "";
		rows.forEach((row, depth) => {
			for (let [from, to] = [0, 0]; (from = row.indexOf(1, to)) >= 0;) {
				to = row.indexOf(0, from);
				outline += `M${from} ${top(depth)}H${to}v${this.layout.rowHeight - 1}H${from}z`;
			}
		});
		return svg("path", { d: outline, "pointer-events": "none", ...attributes });
	}

	/** Dark and light, so that it stands out on any colour and in either theme. @param {Frame | null} frame */
	drawCursor(frame) {
		const group = frame && this.elementOf.get(frame);
		const box = group?.querySelector("rect");
		this.cursor.replaceChildren(...(box ? [box.cloneNode(), box.cloneNode()] : []));
		return group ?? undefined;
	}

	clear() {
		this.frameOf.clear();
		this.elementOf.clear();
		this.element.replaceChildren();
	}

	/** The boxes, and the depths that get a row. @param {Frame} zoom @param {Drawing} drawing */
	arrange(zoom, { width, strip }) {
		const { MAX_LEVELS, STRIP_ROWS } = constants;
		const first = zoom.depth > MAX_LEVELS / 2 ? zoom.depth - ANCESTORS_WHEN_DEEP : 0;
		const { boxes, thin } = strip
			? this.place(zoom, Math.max(width * strip, constants.MIN_STRIP_WIDTH), STRIP_ROWS - 1)
			: this.place(zoom, width, first + MAX_LEVELS - 1);
		const least = strip ? 0 : this.layout.leastRowWidth[Number(zoom.paths.compact)];
		const last = boxes.reduce(
			(depth, box) => (box.width < least ? depth : Math.max(depth, box.frame.depth)),
			zoom.depth,
		);
		return {
			first,
			last,
			boxes: boxes.filter((box) => box.frame.depth <= last),
			thin: [...thin, ...boxes.filter((box) => box.frame.depth === last + 1).map(asSliver)],
		};
	}

	/** @param {Frame} zoom @param {Drawing} drawing */
	draw(zoom, drawing) {
		const { width, downwards, search } = drawing;
		const { rowHeight } = this.layout;
		const { first, last, boxes, thin } = this.arrange(zoom, drawing);
		if (!zoom.parent) this.leastRows = last + 1;
		else if (this.counted !== zoom.root)
			this.leastRows = this.arrange(zoom.root, drawing).last + 1;
		this.counted = zoom.root;

		const rows = Math.max(last - first + 1, this.leastRows);
		// Slivers past the last row lie on it, so that a search never changes the page's height.
		const top = (/** @type {number} */ depth) => {
			const row = Math.min(depth - first, rows - 1);
			return (downwards ? row : rows - 1 - row) * rowHeight;
		};
		const ancestors = svg("g", { class: "ancestors" });
		const frames = svg("g", { class: "frames" });

		this.clear();
		for (let frame = zoom.parent; frame && frame.depth >= first; frame = frame.parent)
			ancestors.append(this.drawBox({ frame, x: 0, width }, top(frame.depth), drawing, true));
		let outlines = "";
		const tooThin = drawing.strip ? [] : thin.filter(({ depth }) => depth <= last);
		const thinByDepth = new Float64Array(last + 1);
		for (const box of tooThin) thinByDepth[box.depth] += box.width / width;
		this.thinShare = Math.max(...thinByDepth);
		frames.append(this.drawSlivers(tooThin, () => 1, top, { class: "thin", fill: THIN_COLOR }));
		for (const box of boxes) {
			frames.append(this.drawBox(box, top(box.frame.depth), drawing, false));
			if (box.width >= constants.OUTLINED_WIDTH)
				outlines += `M${box.x} ${top(box.frame.depth)}v${rowHeight}`;
		}
		frames.append(svg("path", { class: "outlines", d: outlines }));
		if (search)
			frames.append(
				this.drawSlivers(thin, (sliver) => search.shareAbove(sliver), top, {
					class: "hidden-matches",
					fill: MATCH_COLOR,
				}),
			);
		this.element.setAttribute("width", String(width));
		this.element.setAttribute("height", String(rows * rowHeight));
		this.element.setAttribute("viewBox", `0 0 ${width} ${rows * rowHeight}`);
		this.element.replaceChildren(ancestors, frames, this.cursor);
	}
}
