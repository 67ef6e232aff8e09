// The view's state in the URL and the history, so that a link, a reload and Back show the same thing.
import { view } from "./view.js";

/** @type {Shape[]} */
const SHAPES = ["flame", "icicle", "reversed", "reversed-icicle"];
const DEFAULT_SHAPE = SHAPES[Number(view.layout.inverted) + 2 * Number(view.layout.reverse)];

/** @returns {ViewState} */
export function readAddress() {
	// flamegraph.pl's links put their search after a question mark.
	const fields = new URLSearchParams(location.hash.slice(1) || location.search);
	const number = (/** @type {string} */ key) => Math.max(Number(fields.get(key)) || 0, 0);
	const [from, to] = ["from", "to"].map((key) => Math.round(number(key) * 1e9));
	const [stack, position] = (fields.get("m") ?? "").split(".").map(Number);
	return {
		shape: SHAPES.find((shape) => shape === fields.get("view")) ?? DEFAULT_SHAPE,
		panel: number("panel"),
		path: fields.getAll("z"),
		start: number("at"),
		search: fields.get("s") ?? "",
		ignoreCase: fields.has("i"),
		allFrames: fields.get("frames") === "all",
		unfolded: fields.getAll("u"),
		stripIsOpen: fields.has("open"),
		range: view.intervals && from < to ? { from, to, tid: number("tid") } : null,
		finding: number("finding"),
		match: position >= 0 ? { stack, position } : null,
	};
}

/** @param {ViewState} state */
function fieldsOf(state) {
	const fields = new URLSearchParams();
	const single = {
		view: state.shape !== DEFAULT_SHAPE && state.shape,
		frames: state.allFrames && "all",
		open: Number(state.stripIsOpen),
		from: state.range && state.range.from / 1e9,
		to: state.range && state.range.to / 1e9,
		tid: state.range?.tid,
		s: state.search,
		i: Number(state.ignoreCase),
		m: state.match && `${state.match.stack}.${state.match.position}`,
		finding: state.finding,
		panel: state.panel,
		at: view.layout.chart && state.start,
	};
	for (const [key, value] of Object.entries(single)) if (value) fields.set(key, String(value));
	for (const name of state.unfolded) fields.append("u", name);
	for (const name of state.path) fields.append("z", name);
	return String(fields);
}

/** @param {ViewState} state */
export const isInAddress = (state) => fieldsOf(state) === fieldsOf(readAddress());

/** @param {string} address @param {boolean} replace */
export function addToHistory(address, replace) {
	try {
		history[replace ? "replaceState" : "pushState"](null, "", address);
	} catch {
		// A sandboxed frame may not change its address, and works as well without.
	}
}

/** Adds a step to the history, or changes the last. @param {ViewState} state @param {boolean} replace */
export function writeAddress(state, replace) {
	const fields = fieldsOf(state);
	if (isInAddress(state)) return;
	// An empty fragment would bring back a search that came after the question mark.
	const fragment = fields || (location.search && "s=");
	addToHistory(location.href.split("#")[0] + (fragment && `#${fragment}`), replace);
}
