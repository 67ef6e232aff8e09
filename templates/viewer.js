// The interactive graph: its state, and what clicks and keys do to it.
import { readAddress, writeAddress } from "./address.js";
import { Canvas } from "./canvas.js";
import { Describer } from "./describe.js";
import { html, swatch } from "./dom.js";
import { Frame } from "./frames.js";
import { formatPercent } from "./numbers.js";
import { Search } from "./search.js";
import { foldNames } from "./stacks.js";
import { Toolbar } from "./toolbar.js";

export class Viewer {
	/** @param {import("./stacks.js").Stacks} stacks @param {{ownsPage: boolean, sideBySide: boolean}} options */
	constructor(stacks, { ownsPage, sideBySide }) {
		this.stacks = stacks;
		this.view = stacks.view;
		this.ownsPage = ownsPage;
		this.state = readAddress(this.view);
		/** @type {Frame[]} */
		this.roots = [];
		/** @type {Frame | null} */
		this.zoom = null;
		/** @type {Frame | null} */
		this.selected = null;
		/** @type {Search | null} */
		this.search = null;
		/** @type {Frame[] | null} */
		this.matches = null;
		this.matchIndex = -1;
		this.describers = this.view.panels.map((panel) => new Describer(stacks, panel));
		/** For each panel: its graph, and then before and after if they are shown. */
		this.canvases = this.describers.map((describer) =>
			(sideBySide ? /** @type {const} */ ([null, 1, 0]) : [null]).map(
				(side) => new Canvas(describer, side),
			),
		);
		this.toolbar = new Toolbar(this);
		this.graphs = html(
			"div",
			{
				class: "graphs",
				tabindex: 0,
				role: "application",
				"aria-label": "Graph. Arrows move between frames, and Enter zooms.",
			},
			...this.buildPanels(),
		);
		const { legend, notes } = this.view.caption;
		this.element = html(
			"div",
			{ class: "viewer" },
			html(
				"div",
				{ class: "legend" },
				...legend.map((key) => html("span", {}, swatch(key.color), key.text)),
			),
			this.toolbar.element,
			this.graphs,
			...notes.map((note) => html("p", { class: "note" }, note)),
		);
	}

	buildPanels() {
		return this.view.panels.flatMap((panel, index) => {
			const [union, ...sides] = this.canvases[index].map((canvas) =>
				html("div", { class: "holder" }, canvas.element),
			);
			const heading = html(
				"p",
				{ class: "heading" },
				html("b", {}, panel.heading ?? ""),
				" ",
				html("span", { class: "aside" }, panel.explanation ?? ""),
			);
			const pair = sides.map((holder, side) =>
				html("div", {}, html("p", { class: "aside" }, side ? "After" : "Before"), holder),
			);
			return [
				...(panel.heading ? [heading] : []),
				union,
				...(pair.length ? [html("div", { class: "pair" }, ...pair)] : []),
			];
		});
	}

	/** Call once the element is in the page, where it has a width. */
	start() {
		let width = this.graphs.clientWidth;
		this.update({});
		this.graphs.addEventListener("click", (event) => this.onClick(event));
		this.graphs.addEventListener("mouseover", (event) => this.announce(this.frameAt(event)));
		this.graphs.addEventListener("mouseleave", () => this.announce(this.selected));
		addEventListener("hashchange", () => this.update(readAddress(this.view)));
		const refit = () => {
			if (this.graphs.clientWidth && this.graphs.clientWidth !== width) this.draw();
			width = this.graphs.clientWidth;
		};
		new ResizeObserver(() => requestAnimationFrame(refit)).observe(this.graphs);
	}

	/** @param {Frame} frame */
	describe(frame) {
		return this.describers[this.roots.indexOf(frame.root)];
	}

	/** @param {Partial<ViewState>} changes */
	update(changes) {
		const previous = this.state;
		const state = (this.state = { ...previous, ...changes });
		const reversed = state.shape.startsWith("reversed");
		const rebuilt = this.roots[0]?.reversed !== reversed;
		if (rebuilt) {
			this.roots = this.view.panels.map((panel) => Frame.root(this.stacks, panel, reversed));
			this.selected = null;
		}
		if (
			rebuilt ||
			state.search !== previous.search ||
			state.ignoreCase !== previous.ignoreCase
		) {
			this.matches = null;
			this.matchIndex = -1;
			try {
				this.search = state.search ? new Search(this.stacks, state, reversed) : null;
			} catch {
				this.search = null;
			}
		}
		const zoom = this.roots[state.panel]?.descend(state.path, state.start);
		this.zoom = zoom?.parent ? zoom : null;
		this.draw();
		writeAddress(this.view, state);
	}

	/** Draws other weights for the same stacks. @param {number[]} weights */
	reweigh(weights) {
		this.stacks.reweigh(weights);
		this.roots = [];
		this.update({ path: [], panel: 0 });
		this.graphs.querySelectorAll(".heading b").forEach((heading, panel) => {
			const total = this.describers[panel].scale.weight(0, this.roots[panel].exactWeight(0));
			heading.textContent = (heading.textContent ?? "").replace(/: .*/, `: ${total}`);
		});
	}

	draw() {
		const all = this.canvases.flat();
		// Widths are all read before anything is drawn, so that the page is laid out only once.
		const widths = all.map((canvas) =>
			canvas.side === null && this.view.layout.width
				? this.view.layout.width - 20
				: (canvas.element.parentElement?.clientWidth ?? 0),
		);
		this.toolbar.refresh(this.describeMatches());
		this.graphs.classList.toggle("upwards", !this.state.shape.endsWith("icicle"));
		this.roots.forEach((root, panel) => {
			for (const canvas of this.canvases[panel]) {
				canvas.draw(
					this.zoom?.root === root ? this.zoom : root,
					widths[all.indexOf(canvas)],
					this.state.shape.endsWith("icicle"),
					this.search,
				);
			}
		});
		this.select(this.selected);
	}

	describeMatches() {
		const { search, zoom } = this;
		if (!search) return this.state.search ? "Not a regular expression" : "";
		const shares = (zoom ? [zoom, zoom.root] : this.roots).map((frame) => {
			const share = (/** @type {Side} */ side) =>
				formatPercent(
					frame.weights[side] ? search.weightIn(frame, side) / frame.weights[side] : 0,
				);
			return `${share(0)} of ${this.describe(frame).name(frame)}${this.stacks.isComparison ? ` (was ${share(1)})` : ""}`;
		});
		const position = this.matches?.length
			? ` \u00b7 ${this.matchIndex + 1}/${this.matches.length}`
			: "";
		return `Matched: ${shares.join(", ")}${position}`;
	}

	/** @param {Frame | null} frame */
	zoomTo(frame) {
		const path = frame?.lineage.map((step) => step.text) ?? [];
		this.update({
			path,
			start: frame?.start ?? 0,
			panel: frame && path.length ? this.roots.indexOf(frame.root) : 0,
		});
	}

	/** @param {Shape} shape */
	reshape(shape) {
		const sameTree = shape.startsWith("reversed") === this.state.shape.startsWith("reversed");
		this.update(sameTree ? { shape } : { shape, path: [] });
	}

	/** @param {Frame | null | undefined} frame */
	announce(frame) {
		this.toolbar.say(frame ? this.describe(frame).details(frame) : "");
	}

	/** Returns its element, if it is drawn. @param {Frame | null} frame */
	select(frame) {
		const elements = this.canvases.flat().map((canvas) => frame && canvas.elementOf.get(frame));
		for (const element of this.graphs.querySelectorAll(".selected"))
			element.classList.remove("selected");
		for (const element of elements) element?.classList.add("selected");
		this.selected = frame;
		this.announce(frame);
		return elements.find(Boolean);
	}

	/** Selects a frame, zooming as little as it takes to show it. @param {Frame} frame */
	reveal(frame) {
		const wideEnough = (/** @type {Frame} */ around) => frame.width * 50 >= around.width;
		const shown = this.zoom?.root === frame.root ? this.zoom : frame.root;
		if (!this.select(frame) || !wideEnough(shown))
			this.zoomTo([frame.root, ...frame.lineage].find(wideEnough) ?? frame);
		if (!this.select(frame)) this.zoomTo(frame);
		this.select(frame)?.scrollIntoView({ block: "nearest" });
	}

	/** @param {number} direction */
	stepMatch(direction) {
		const matches = (this.matches ??= this.search?.list(this.roots) ?? null);
		if (!matches?.length) return;
		this.matchIndex =
			(Math.max(this.matchIndex, direction < 0 ? 0 : -1) + direction + matches.length) %
			matches.length;
		this.reveal(matches[this.matchIndex]);
		this.toolbar.refresh(this.describeMatches());
	}

	/** @param {string} key */
	move(key) {
		const from = this.selected;
		let to = from ? undefined : (this.zoom ?? this.roots[0]);
		if (from && (key === "ArrowLeft" || key === "ArrowRight")) {
			const siblings = from.parent?.children ?? this.roots;
			to = siblings[siblings.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
		} else if (from && (key === "ArrowDown") === this.state.shape.endsWith("icicle")) {
			to = [...from.children].sort((a, b) => b.width - a.width)[0];
		} else if (from?.parent) {
			to = from.parent;
		}
		if (to) this.reveal(to);
	}

	async copyStack() {
		const frame = this.selected ?? this.zoom;
		if (!frame?.parent) return this.toolbar.say("Select a frame first, then copy its stack.");
		const text = foldNames(frame.lineage.map((step) => step.text));
		try {
			await navigator.clipboard.writeText(text);
			this.toolbar.say(`Copied: ${text}`);
		} catch {
			this.toolbar.say(text);
			getSelection()?.selectAllChildren(this.toolbar.status);
		}
	}

	/** @param {Event} event */
	frameAt(event) {
		const group = /** @type {Element} */ (event.target).closest("g");
		return this.canvases
			.flat()
			.map((canvas) => group && canvas.frameOf.get(group))
			.find(Boolean);
	}

	/** A frame with a link follows it, unless Ctrl is held. @param {MouseEvent} event */
	onClick(event) {
		const frame = this.frameAt(event);
		const target = /** @type {Element} */ (event.target);
		if (!frame || (target.closest("a") && !event.ctrlKey)) return;
		event.preventDefault();
		this.selected = frame;
		this.zoomTo(frame);
	}
}
