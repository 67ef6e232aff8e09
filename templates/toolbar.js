// The controls above the graph, and the keys that stand for them.
import { button, html } from "./dom.js";

/** @typedef {import("./viewer.js").Viewer} Viewer */

const KEY_HELP =
	"Click or Enter zooms, arrows move, Backspace zooms out, Esc resets, / searches, n and N step, c copies.";

export class Toolbar {
	/** @param {Viewer} viewer */
	constructor(viewer) {
		this.viewer = viewer;
		this.input = html("input", {
			type: "search",
			placeholder: "Search (regex)",
			"aria-label": "Search by regular expression",
			spellcheck: "false",
		});
		this.caseButton = button("Aa", "Match case (i)", () =>
			viewer.update({ ignoreCase: !viewer.state.ignoreCase }),
		);
		this.matched = html("span", { class: "matched", role: "status" });
		this.crumbs = html("nav", { class: "crumbs", "aria-label": "Zoom path" });
		this.status = html("div", { class: "status", "aria-live": "polite" });
		this.reset = button("Reset zoom", "Esc", () => viewer.zoomTo(null));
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
			this.reset,
			button("Copy stack", "Copy the selected frame's stack (c)", () => viewer.copyStack()),
			button("Theme", "Light or dark (t)", toggleTheme),
			html("span", { class: "joined" }, this.input, this.caseButton, ...this.steps),
			this.matched,
		);
		this.element = html("div", { class: "toolbar" }, controls, this.crumbs, this.status);
		this.input.addEventListener("input", () => viewer.update({ search: this.input.value }));
		document.addEventListener("keydown", (event) => this.onKey(event));
	}

	/** @param {string} text */
	say(text) {
		this.status.textContent = text || "Point at a frame for its details.";
	}

	/** @param {string} matched */
	refresh(matched) {
		const { state, zoom } = this.viewer;
		if (this.input.value !== state.search) this.input.value = state.search;
		this.matched.textContent = matched;
		this.caseButton.setAttribute("aria-pressed", String(!state.ignoreCase));
		this.reset.disabled = !zoom;
		for (const step of this.steps) step.disabled = !this.viewer.search;
		for (const [shape, element] of this.shapes)
			element.setAttribute("aria-pressed", String(state.shape.startsWith(shape)));
		const trail = zoom ? [zoom.root, ...zoom.lineage.slice(-12)] : [];
		this.crumbs.replaceChildren(
			...trail.map((frame) =>
				button(this.viewer.describe(frame).name(frame), "Zoom to this frame", () =>
					this.viewer.zoomTo(frame),
				),
			),
		);
		if (zoom) requestAnimationFrame(() => (this.crumbs.scrollLeft = this.crumbs.scrollWidth));
		else this.crumbs.append(html("span", {}, KEY_HELP));
	}

	/** @param {KeyboardEvent} event @returns {(() => void) | undefined} */
	actionFor({ key, ctrlKey, metaKey, altKey, shiftKey, target }) {
		const { viewer } = this;
		const focusSearch = () => (this.input.focus(), this.input.select());
		const toggleCase = () => this.caseButton.click();
		if (key === "F3")
			return () => (viewer.search ? viewer.stepMatch(shiftKey ? -1 : 1) : focusSearch());
		if (ctrlKey || metaKey)
			return { f: viewer.ownsPage ? focusSearch : undefined, i: toggleCase }[key];
		if (altKey) return undefined;
		if (target === this.input) {
			return {
				Enter: () => viewer.stepMatch(shiftKey ? -1 : 1),
				Escape: () => (viewer.update({ search: "" }), viewer.graphs.focus()),
			}[key];
		}
		/** @type {Record<string, () => void>} */
		const actions = {
			"/": focusSearch,
			i: toggleCase,
			t: toggleTheme,
			c: () => viewer.copyStack(),
			n: () => viewer.stepMatch(1),
			N: () => viewer.stepMatch(-1),
			Escape: () => (viewer.zoom ? viewer.zoomTo(null) : viewer.update({ search: "" })),
			Backspace: () => viewer.zoomTo(viewer.zoom?.parent ?? null),
		};
		// Elsewhere, arrows scroll the page and Enter presses a button.
		if (target === viewer.graphs && key.startsWith("Arrow")) return () => viewer.move(key);
		if (target === viewer.graphs && key === "Enter")
			return () => viewer.zoomTo(viewer.selected);
		return actions[key];
	}

	/** @param {KeyboardEvent} event */
	onKey(event) {
		const action = this.actionFor(event);
		if (!action) return;
		event.preventDefault();
		action();
	}
}

function toggleTheme() {
	const root = document.documentElement;
	const dark = root.hasAttribute("data-theme")
		? root.getAttribute("data-theme") === "dark"
		: matchMedia("(prefers-color-scheme: dark)").matches;
	root.setAttribute("data-theme", dark ? "light" : "dark");
}
