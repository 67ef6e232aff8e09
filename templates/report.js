// The script of a report: the interactive graph, findings that zoom it, sorting, and the download.
import { button, html, readData } from "./dom.js";
import { Stacks } from "./stacks.js";
import { Timeline } from "./timeline.js";
import { Viewer } from "./viewer.js";

/** @param {Viewer} viewer @param {HTMLElement} finding */
function showFinding(viewer, finding) {
	const { towers } = viewer.view;
	/** @type {string[]} */
	const path = JSON.parse(finding.dataset.path ?? "[]");
	if (path.length) path[0] = towers[viewer.stacks.names.indexOf(path[0])] ?? path[0];
	const shape = viewer.state.shape.endsWith("icicle") ? "icicle" : "flame";
	viewer.update({ shape, panel: 0, path, start: 0, search: finding.dataset.search ?? "" });
	viewer.element.scrollIntoView();
	viewer.graphs.focus({ preventScroll: true });
	viewer.select(viewer.zoom)?.scrollIntoView({ block: "nearest" });
}

/** @param {HTMLTableElement} table */
function makeSortable(table) {
	const headings = [...table.querySelectorAll("thead th")];
	headings.forEach((heading, column) => {
		const sort = () => {
			const first = column ? "descending" : "ascending";
			const order =
				heading.getAttribute("aria-sort") !== first
					? first
					: column
						? "ascending"
						: "descending";
			const compare = (/** @type {HTMLElement} */ a, /** @type {HTMLElement} */ b) =>
				column
					? Number(a.dataset.value) - Number(b.dataset.value)
					: (a.textContent ?? "").localeCompare(b.textContent ?? "");
			const rows = [...table.tBodies[0].rows].sort(
				(a, b) =>
					compare(a.cells[column], b.cells[column]) * (order === "ascending" ? 1 : -1),
			);
			for (const other of headings) other.removeAttribute("aria-sort");
			heading.setAttribute("aria-sort", order);
			table.tBodies[0].append(...rows);
		};
		heading.replaceChildren(button(heading.textContent ?? "", "Sort by this column", sort));
	});
}

/** @param {Stacks} stacks */
function download(stacks) {
	const address = URL.createObjectURL(new Blob([stacks.toFolded()], { type: "text/plain" }));
	html("a", { href: address, download: "profile.folded" }).click();
	setTimeout(() => URL.revokeObjectURL(address), 60000);
}

function enlivenReport() {
	const stacks = new Stacks(
		readData("offcpu-flame-profile"),
		JSON.parse(readData("offcpu-flame-view")),
	);
	const graph = document.getElementById("graph");
	const still = graph?.querySelector("svg");
	for (const table of document.querySelectorAll("table")) makeSortable(table);
	document
		.getElementById("trust")
		?.append(
			button("Download the folded file", "For render, diff and other tools", () =>
				download(stacks),
			),
		);
	if (!graph || !still || !stacks.view.panels.length) return;

	const viewer = new Viewer(stacks, { ownsPage: false, sideBySide: stacks.isComparison });
	still.replaceWith(viewer.element);
	viewer.start();

	const lanes = /** @type {SVGSVGElement | null} */ (document.querySelector(".lanes"));
	if (lanes && stacks.view.timeline) new Timeline(viewer, lanes, stacks.view.timeline);

	// The still picture scales to the paper, and the live one does not.
	addEventListener("beforeprint", () => viewer.element.replaceWith(still));
	addEventListener("afterprint", () => still.replaceWith(viewer.element));
	for (const finding of /** @type {NodeListOf<HTMLElement>} */ (
		document.querySelectorAll(".findings > li")
	)) {
		finding.prepend(
			button("Show in graph", "Zoom the graph to this finding", () =>
				showFinding(viewer, finding),
			),
		);
		finding
			.querySelector(".sentence")
			?.addEventListener(
				"click",
				() => getSelection()?.isCollapsed && showFinding(viewer, finding),
			);
	}
}

enlivenReport();
