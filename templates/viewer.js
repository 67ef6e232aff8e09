// The interactive graph. All that it shows follows from one ViewState: a click or a key changes
// that through update(), which draws the graph and writes the state to the URL.
import { isInAddress, readAddress, writeAddress } from "./address.js";
import { hatchPattern } from "./canvas.js";
import { html, swatch } from "./dom.js";
import { Frame } from "./frames.js";
import { Matches } from "./matches.js";
import { Panel } from "./panel.js";
import { Paths } from "./paths.js";
import { Scroller } from "./scrolling.js";
import { Search } from "./search.js";
import { foldNames } from "./stacks.js";
import { Toolbar } from "./toolbar.js";
import { view } from "./view.js";

/** A frame narrower than this share of the graph is zoomed towards, to be seen. */
const LEAST_SEEN_SHARE = 1 / 50;

/** What the list of matches depends on. @type {(keyof ViewState)[]} */
const LISTED_BY = ["search", "ignoreCase", "range", "finding", "shape"];

/** @param {string} before @param {string | undefined} after */
function kindOfTyping(before, after) {
	if (!after) return "";
	if (after.startsWith(before)) return before ? "adds" : "replaces";
	return before.slice(0, -1) === after ? "deletes" : "replaces";
}

export class Viewer {
	/** @param {import("./stacks.js").Stacks} stacks @param {{ownsPage: boolean, sideBySide: boolean}} options */
	constructor(stacks, { ownsPage, sideBySide }) {
		this.stacks = stacks;
		this.ownsPage = ownsPage;
		this.state = readAddress();
		this.paths = new Paths(stacks, this.state);
		/** @type {Frame[]} */
		this.roots = [];
		/** @type {Frame | null} */
		this.zoom = null;
		/** @type {Frame | null} */
		this.selected = null;
		/** @type {Search | null} */
		this.search = null;
		/** @type {Matches | null} */
		this.matches = null;
		/** While a report is printed, the width that it is drawn at. */
		this.paperWidth = 0;
		/** What the last step did to the search. More of the same is one step in the history. */
		this.typing = "";
		/** While this is set, changes are not yet written to the address. */
		this.isInStep = false;
		/** @type {import("./timeline.js").Timeline | null} */
		this.timeline = null;
		/** @type {Panel[]} */
		this.panels = view.panels.map((caption) => new Panel(this, caption, sideBySide));
		this.toolbar = new Toolbar(this);
		this.scroller = new Scroller(this.toolbar.element);
		this.graphs = html(
			"div",
			{
				class: "graphs",
				tabindex: 0,
				role: "application",
				"aria-label": "Graph. Arrows move between frames, and Enter zooms.",
			},
			...this.panels.map((panel) => panel.element),
		);
		const { legend, notes } = view.caption;
		this.element = html(
			"div",
			{ class: "viewer" },
			hatchPattern(),
			html(
				"div",
				{ class: "legend" },
				...legend.map((key) => html("span", {}, swatch(key), key.text)),
			),
			this.toolbar.element,
			this.graphs,
			...notes.map((note) => html("p", { class: "note" }, note)),
		);
	}

	/** Call once the element is in the page, where it has a width. */
	start() {
		this.followAddress();
		let width = this.graphs.clientWidth;
		this.graphs.addEventListener("click", (event) => this.onClick(event));
		/** @type {Frame | null | undefined} */
		let pointed = null;
		// Not mouseover, which also fires when a key scrolls the graph under a resting pointer.
		this.graphs.addEventListener("mousemove", (event) => {
			if (this.frameAt(event) !== pointed) this.announce((pointed = this.frameAt(event)));
		});
		this.graphs.addEventListener("mouseleave", () => {
			pointed = null;
			this.announce(this.selected);
		});
		// A step that only scrolled is undone by the browser.
		addEventListener("popstate", () => isInAddress(this.state) || this.followAddress());
		const refit = () => {
			if (this.graphs.clientWidth && this.graphs.clientWidth !== width) this.draw();
			width = this.graphs.clientWidth;
		};
		new ResizeObserver(() => requestAnimationFrame(refit)).observe(this.graphs);
	}

	followAddress() {
		this.typing = "";
		this.matches = null;
		this.apply(readAddress(), null);
		this.draw();
		const { match } = this.state;
		const inHand = match && this.search && this.locate(match);
		if (inHand) this.scroller.show(this.select(inHand));
		else this.scroller.showWithCallees(this.select(this.zoom));
	}

	/** @param {Partial<ViewState>} changes @param {Anchor | null} anchor zooms to this frame, wherever the changes put it */
	update(changes, anchor = null) {
		const typing = kindOfTyping(this.state.search, changes.search);
		const goesOn = typing === this.typing || (typing === "adds" && this.typing === "replaces");
		const keepsMatches = !LISTED_BY.some((key) => key in changes);
		if (!keepsMatches) this.matches = null;
		this.apply({ ...this.state, ...(keepsMatches ? {} : { match: null }), ...changes }, anchor);
		this.draw();
		if (!this.isInStep) writeAddress(this.state, !!typing && typing !== "replaces" && goesOn);
		this.typing = typing;
	}

	/** Makes several changes one step in the history. @param {() => void} change */
	inOneStep(change) {
		this.isInStep = true;
		change();
		this.isInStep = false;
		writeAddress(this.state, false);
	}

	/** Works out again only what depends on a part that changed. @param {ViewState} state @param {Anchor | null} anchor */
	apply(state, anchor) {
		const [previous, isFirst] = [this.state, !this.roots.length];
		const changed = (/** @type {(keyof ViewState)[]} */ ...keys) =>
			keys.some((key) => JSON.stringify(state[key]) !== JSON.stringify(previous[key]));
		const newPaths =
			changed("allFrames", "unfolded") ||
			state.shape.startsWith("reversed") !== this.paths.reversed;
		const newWeights = isFirst || changed("range");

		this.state = state;
		if (newPaths) this.paths = new Paths(this.stacks, state, this.paths);
		if (newWeights) this.timeline?.show(state.range);
		if (newPaths || newWeights || changed("finding")) this.buildRoots();
		if (newPaths || newWeights || changed("search", "ignoreCase")) this.buildSearch();

		const zoom = anchor
			? this.locate(anchor)
			: this.roots[state.panel]?.descend(state.path, state.start);
		if (anchor) Object.assign(state, this.zoomState(zoom ?? null));
		this.zoom = zoom?.parent ? zoom : null;
	}

	buildRoots() {
		const { stacks, state } = this;
		const isChosen = stacks.marks.has(state.finding);
		const chosen = isChosen ? stacks.marks.stacksOf(state.finding, stacks.count) : null;
		this.roots = view.panels.map((panel) => Frame.root(this.paths, panel, chosen));
		this.selected = null;
	}

	buildSearch() {
		try {
			this.search = this.state.search ? new Search(this.paths, this.state) : null;
		} catch (error) {
			if (!(error instanceof SyntaxError)) throw error;
			this.search = null;
		}
	}

	draw() {
		const widths = this.panels.map((panel) => panel.measure());
		this.graphs.classList.toggle("upwards", !this.state.shape.endsWith("icicle"));
		this.panels.forEach((panel, index) => panel.draw(widths[index]));
		this.toolbar.refresh();
		this.select(this.selected);
	}

	/** @param {Frame} frame */
	panelOf(frame) {
		return this.panels[this.roots.indexOf(frame.root)];
	}

	/** The frame that is drawn for an anchor, unless the chosen range has none. @param {Anchor} anchor */
	locate(anchor) {
		const panel = view.panels.findIndex((each) => this.stacks.isInPanel(anchor.stack, each));
		return this.roots[panel]?.locate(anchor);
	}

	/** @param {Frame | null} frame */
	zoomState(frame) {
		return {
			path: frame?.lineage.map((step) => step.text) ?? [],
			start: frame?.start ?? 0,
			panel: frame?.parent ? this.roots.indexOf(frame.root) : 0,
		};
	}

	/** The reader's own zoom, which the keys then go on from. @param {Frame | null} frame */
	zoomTo(frame) {
		this.matches = null;
		this.selected = frame;
		this.update({ ...this.zoomState(frame), match: null });
		this.graphs.focus({ preventScroll: true });
		this.scroller.show(this.select(frame));
	}

	/** Undoes the zoom, the unfolding and the choice of a finding. */
	reset() {
		this.matches = this.selected = null;
		this.update({ ...this.zoomState(null), unfolded: [], finding: 0 });
		this.graphs.focus({ preventScroll: true });
	}

	/** Changes which frames are drawn, and keeps the zoom. @param {Partial<ViewState>} changes */
	refold(changes) {
		this.update(changes, this.zoom?.anchor);
	}

	/** What a click or Enter does: opens a strip, unfolds a box, or else zooms. @param {Frame | null} frame */
	activate(frame) {
		if (frame && this.panelOf(frame).isStrip) {
			this.update({ stripIsOpen: true });
			this.scroller.showWithCallees(this.select(frame));
		} else if (frame?.folded.count) {
			const { anchor } = frame;
			const top = (/** @type {Frame | null | undefined} */ shown) =>
				this.select(shown ?? null)?.getBoundingClientRect().top ?? 0;
			const before = top(frame);
			this.refold({ unfolded: [...this.state.unfolded, frame.text] });
			// The graph has grown, and the frame should stay under the pointer.
			this.scroller.byExactly(top(this.locate(anchor)) - before);
		} else {
			this.zoomTo(frame);
		}
	}

	/** @param {Shape} shape */
	reshape(shape) {
		const sameTree = shape.startsWith("reversed") === this.paths.reversed;
		this.update(sameTree ? { shape } : { shape, ...this.zoomState(null) });
		this.scroller.showWithCallees(this.zoom ? this.select(this.zoom) : undefined);
	}

	/** Draws its stacks alone, and zooms to the last frame that all of them share, up to its mark.
	 * @param {number} finding */
	showFinding(finding) {
		const shape = this.state.shape.endsWith("icicle") ? "icicle" : "flame";
		this.inOneStep(() => {
			this.update({ shape, range: null, finding, ...this.zoomState(null) });
			let frame = this.roots.find((root) => root.members.length);
			if (!frame) return;

			const { offsets } = this.stacks;
			const example = frame.members[0];
			let marked = 0;
			this.stacks.marks.forEach((stack, level, number) => {
				if (stack === example && number === finding) marked = offsets[stack] + level;
			});
			while (frame.branches.count === 1 && frame.children.length) {
				if (frame.children[0].positionIn(example) > marked) break;
				frame = frame.children[0];
			}
			this.selected = frame;
			this.update(this.zoomState(frame));
		});
		this.graphs.focus({ preventScroll: true });
		this.scroller.showWithCallees(this.select(this.selected));
	}

	/** @param {Frame | null | undefined} frame */
	announce(frame) {
		this.toolbar.say(...(frame ? this.panelOf(frame).describer.details(frame) : []));
	}

	get canvases() {
		return this.panels.flatMap((panel) => panel.canvases);
	}

	/** Returns its element, if it is drawn. @param {Frame | null} frame */
	select(frame) {
		const elements = this.canvases.map((canvas) => canvas.drawCursor(frame));
		this.graphs
			.querySelectorAll(".selected")
			.forEach(({ classList }) => classList.remove("selected"));
		for (const element of elements) element?.classList.add("selected");
		this.selected = frame;
		this.announce(frame);
		return elements.find(Boolean);
	}

	/** Selects a frame, zooming as little as it takes to show it, and no further out than a depth.
	 * @param {Frame} frame @param {number} scopeDepth */
	reveal(frame, scopeDepth) {
		const showsIt = (/** @type {Frame} */ around) =>
			frame.width >= around.width * LEAST_SEEN_SHARE;
		const shown = this.zoom?.root === frame.root ? this.zoom : frame.root;
		if (!this.select(frame) || !showsIt(shown)) {
			const around = [frame.root, ...frame.lineage].slice(scopeDepth).find(showsIt);
			const stripIsOpen = this.state.stripIsOpen || this.panelOf(frame).isStrip;
			this.update({ ...this.zoomState(around ?? frame), stripIsOpen });
		}
		if (!this.select(frame)) this.update(this.zoomState(frame));
		this.scroller.show(this.select(frame));
	}

	/** @param {number} direction */
	stepMatch(direction) {
		if (!this.search) return;
		(this.matches ??= new Matches(this, this.search)).step(direction);
		this.toolbar.refresh();
		this.scroller.show(this.select(this.selected));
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
		if (to) this.reveal(to, 0);
	}

	async copyStack() {
		const frame = this.selected ?? this.zoom;
		if (!frame?.parent) return this.toolbar.say("Select a frame first, then copy its stack.");
		// What is pasted elsewhere must be a real stack, with the frames that are folded here.
		const text = foldNames(
			this.paths.compact && !this.paths.reversed
				? this.stacks.namesUpTo(frame.anchor)
				: frame.lineage.map((step) => step.text),
		);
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
		return this.canvases.map((canvas) => group && canvas.frameOf.get(group)).find(Boolean);
	}

	/** A frame with a link follows it, unless Ctrl is held. @param {MouseEvent} event */
	onClick(event) {
		const frame = this.frameAt(event);
		const target = /** @type {Element} */ (event.target);
		if (!frame || (target.closest("a") && !event.ctrlKey)) return;
		event.preventDefault();
		this.activate(frame);
	}
}
