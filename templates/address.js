// The view's state in the URL, so that a link or a reload shows the same thing.

/** @type {Shape[]} */
const SHAPES = ["flame", "icicle", "reversed", "reversed-icicle"];

/** @param {View} view */
export function defaultShape({ layout }) {
	return SHAPES[Number(layout.inverted) + 2 * Number(layout.reverse)];
}

/** @param {View} view @returns {ViewState} */
export function readAddress(view) {
	// flamegraph.pl's links put their search after a question mark.
	const fields = new URLSearchParams(location.hash.slice(1) || location.search);
	return {
		shape: SHAPES.find((shape) => shape === fields.get("view")) ?? defaultShape(view),
		panel: Number(fields.get("panel")) || 0,
		path: fields.getAll("z"),
		start: Number(fields.get("at")) || 0,
		search: fields.get("s") ?? "",
		ignoreCase: fields.has("i"),
	};
}

/** @param {View} view @param {ViewState} state */
export function writeAddress(view, state) {
	const fields = new URLSearchParams();
	if (state.shape !== defaultShape(view)) fields.set("view", state.shape);
	if (state.search) fields.set("s", state.search);
	if (state.ignoreCase) fields.set("i", "1");
	if (state.panel) fields.set("panel", String(state.panel));
	for (const name of state.path) fields.append("z", name);
	if (view.layout.chart && state.start) fields.set("at", String(state.start));
	try {
		history.replaceState(
			null,
			"",
			`${location.href.split(/[?#]/)[0]}${fields.size === 0 ? location.search : `${location.search}#${fields}`}`,
		);
	} catch {
		// A sandboxed frame may not change its address, and works as well without.
	}
}
