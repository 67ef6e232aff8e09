// The controls above the graph, and the keys that stand for them.
import { button, html } from "./dom.js";
import { formatPercent } from "./numbers.js";
import { restoreTheme, toggleTheme } from "./theme.js";
import { view } from "./view.js";

/** @typedef {import("./frames.js").Frame} Frame */

const KEY_HELP =
	"Click or Enter zooms and unfolds, arrows move, Backspace zooms out, Esc resets, / searches, n and N step, c copies.";
const MAX_CRUMBS = 12;

export class Toolbar {
	/** @param {import("./viewer.js").Viewer} viewer */
	constructor(viewer) {
		this.viewer = viewer;
		this.input = html("input", {
			type: "search",
			placeholder: "Name or regex",
			"aria-label": "Search by name or regular expression",
			spellcheck: "false",
		});
		this.caseButton = button("Aa", "Match case (i)", () =>
			viewer.update({ ignoreCase: !viewer.state.ignoreCase }),
		);
		this.framesButton = button("All frames", "Fold nothing (a)", () =>
			viewer.refold({ allFrames: !viewer.state.allFrames, unfolded: [] }),
		);
		this.themeButton = button("Theme", "Light or dark (t)", toggleTheme);
		this.framesButton.hidden = this.framesButton.disabled = !view.graphs[0].folding;
		this.themeButton.hidden = this.themeButton.disabled = viewer.ownsPage && !!view.background;
		restoreTheme(this.themeButton.disabled);
		this.matched = html("span", { class: "matched", role: "status" });
		this.crumbs = html("nav", { class: "crumbs", "aria-label": "Zoom path" });
		this.status = html("div", { class: "status", "aria-live": "polite" });
		this.reset = button("Reset zoom", "Esc", () => viewer.reset());
		this.steps = [
			button("Previous", "Previous match (N)", () => viewer.stepMatch(-1)),
			button("Next", "Next match (n)", () => viewer.stepMatch(1)),
		];
		this.shapes = new Map(
			/** @type {[Shape, string][]} */ ([
				["flame", "Flame"],
				["icicle", "Icicle"],
				["reversed", "Reversed"],
			]).map(([shape, label]) => [
				shape,
				button(label, `Draw as: ${label.toLowerCase()}`, () => viewer.reshape(shape)),
			]),
		);
		const controls = html(
			"div",
			{ class: "controls" },
			html("span", { class: "joined" }, ...this.shapes.values()),
			this.framesButton,
			this.reset,
			button("Copy stack", "Copy the selected frame's stack (c)", () => viewer.copyStack()),
			this.themeButton,
			html("span", { class: "joined" }, this.input, this.caseButton, ...this.steps),
		);
		this.element = html(
			"div",
			{ class: "toolbar" },
			controls,
			html("div", { class: "place" }, this.crumbs, this.matched),
			this.status,
		);
		this.input.addEventListener("input", () => viewer.update({ search: this.input.value }));
		document.addEventListener("keydown", (event) => this.onKey(event));
	}

	/** Where room is short, the text is cut and the figures are not. */
	say(text = "Point at a frame for its details.", figures = "") {
		this.status.replaceChildren(html("span", {}, text), html("span", {}, figures));
	}

	refresh() {
		const { state, zoom, search, roots } = this.viewer;
		const hasMatch = !!search && roots.some((root) => search.leadsToMatch(root));
		if (this.input.value !== state.search) this.input.value = state.search;
		this.matched.textContent = hasMatch
			? this.describeMatches(search)
			: search
				? "No match"
				: state.search && "Not a regular expression";
		this.caseButton.setAttribute("aria-pressed", String(!state.ignoreCase));
		this.framesButton.setAttribute("aria-pressed", String(state.allFrames));
		this.reset.disabled = !zoom && !state.unfolded.length && !state.finding;
		for (const step of this.steps) step.disabled = !hasMatch;
		for (const [shape, element] of this.shapes)
			element.setAttribute("aria-pressed", String(state.shape.startsWith(shape)));
		this.crumbs.replaceChildren(
			...(zoom ? this.buildCrumbs(zoom) : search ? [] : [html("span", {}, KEY_HELP)]),
		);
		if (zoom) requestAnimationFrame(() => this.scrollCrumbs());
	}

	/** @param {Frame} zoom */
	buildCrumbs(zoom) {
		const { describer } = this.viewer.panelOf(zoom);
		const crumb = (/** @type {Frame} */ frame, label = describer.name(frame)) =>
			button(label, `Zoom to ${describer.name(frame)}`, () => this.viewer.zoomTo(frame));
		const skipped = zoom.lineage.slice(0, -MAX_CRUMBS);
		return [
			crumb(zoom.root),
			...skipped.slice(-1).map((frame) => crumb(frame, `\u2026 ${skipped.length} more`)),
			...zoom.lineage.slice(-MAX_CRUMBS).map((frame) => crumb(frame)),
		];
	}

	scrollCrumbs() {
		this.crumbs.scrollLeft = this.crumbs.scrollWidth;
		this.crumbs.classList.toggle("cut", this.crumbs.scrollLeft > 0);
	}

	/** @param {import("./search.js").Search} search */
	describeMatches(search) {
		const { zoom, roots, stacks, matches } = this.viewer;
		const shown = roots.filter((root) => !this.viewer.panelOf(root).element.hidden);
		const others = shown.filter((root) => root !== zoom?.root && search.leadsToMatch(root));
		const frames = zoom ? [zoom, zoom.root, ...others] : shown;
		const shares = (/** @type {"waiter" | "waker"} */ role) =>
			frames.map((frame) => {
				const { describer } = this.viewer.panelOf(frame);
				const share = (/** @type {Side} */ side) =>
					formatPercent(
						search.weightIn(frame, side, role) / describer.whole(frame, side),
					);
				return `${share(0)} of ${describer.name(frame)}${stacks.isComparison ? ` (was ${share(1)})` : ""}`;
			});
		const parts = [`Matched: ${shares("waiter").join(", ")}`];
		if (search.found.waker.includes(1))
			parts.push(`as the waker: ${shares("waker").join(", ")}`);
		if (matches && matches.index >= 0)
			parts.push(`${matches.index + 1}/${matches.list.length}`);
		return parts.join(" \u00b7 ");
	}

	/** @param {KeyboardEvent} event @returns {(() => void) | undefined} */
	actionFor({ key, ctrlKey, metaKey, altKey, shiftKey, target }) {
		const { viewer } = this;
		const focusSearch = () => (this.input.focus(), this.input.select());
		const toggleCase = () => this.caseButton.click();
		const clearSearch = () => viewer.update({ search: "" });
		if (key === "F3")
			return () => (viewer.search ? viewer.stepMatch(shiftKey ? -1 : 1) : focusSearch());
		if (ctrlKey || metaKey)
			return { f: viewer.ownsPage ? focusSearch : undefined, i: toggleCase }[key];
		if (target === this.input) {
			return {
				Enter: () => viewer.stepMatch(shiftKey ? -1 : 1),
				Escape: () => (clearSearch(), viewer.graphs.focus({ preventScroll: true })),
			}[key];
		}
		if (altKey || target instanceof HTMLInputElement) return undefined;
		// Elsewhere, arrows scroll the page and Enter presses a button.
		if (target === viewer.graphs && key.startsWith("Arrow")) return () => viewer.move(key);
		if (target === viewer.graphs && key === "Enter")
			return () => viewer.activate(viewer.selected);
		return {
			"/": focusSearch,
			a: () => this.framesButton.click(),
			c: () => viewer.copyStack(),
			i: toggleCase,
			n: () => viewer.stepMatch(1),
			N: () => viewer.stepMatch(-1),
			t: () => this.themeButton.click(),
			Escape: () => (this.reset.disabled ? clearSearch() : viewer.reset()),
			Backspace: () => viewer.zoom && viewer.zoomTo(viewer.zoom.parent),
		}[key];
	}

	/** @param {KeyboardEvent} event */
	onKey(event) {
		const action = this.actionFor(event);
		if (!action) return;
		event.preventDefault();
		action();
	}
}
