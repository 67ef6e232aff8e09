// The script of a report: the interactive graph, findings that zoom it, sorting, and the download.
import { button, html } from "./dom.js";
import { downloadButtons } from "./download.js";
import { Stacks } from "./stacks.js";
import { makeSortable } from "./tables.js";
import { Timeline } from "./timeline.js";
import { view } from "./view.js";
import { Viewer } from "./viewer.js";

const PAPER_WIDTH = 1000;

/** The address holds the view, so a link within the page scrolls and leaves that alone. */
function followLinksInPlace() {
	for (const link of document.querySelectorAll(".contents a, a.number")) {
		link.addEventListener("click", (event) => {
			const target = document.querySelector(link.getAttribute("href") ?? "");
			if (!(target instanceof HTMLElement)) return;
			event.preventDefault();
			target.tabIndex = -1;
			target.focus({ preventScroll: true });
			target.scrollIntoView();
		});
	}
}

/** @param {Viewer} viewer */
function linkFindings(viewer) {
	for (const mark of viewer.stacks.marks) {
		const show = () => viewer.showFinding(mark);
		for (const finding of document.querySelectorAll(`[data-finding="${mark.number}"]`)) {
			finding.prepend(button("Show in graph", "Zoom the graph to this finding", show));
			finding
				.querySelector(".sentence")
				?.addEventListener("click", () => getSelection()?.isCollapsed && show());
		}
	}
}

/** The same view, but drawn for a sheet of paper, however wide the window is. @param {Viewer} viewer */
function redrawForPrinting(viewer) {
	const redraw = (/** @type {number} */ width) => {
		viewer.paperWidth = width;
		viewer.draw();
	};
	addEventListener("beforeprint", () => redraw(PAPER_WIDTH));
	addEventListener("afterprint", () => redraw(0));
}

function startReport() {
	const stacks = new Stacks();
	const still = document.querySelector("#graph > svg");
	const lanes = document.querySelector(".lanes");
	for (const table of document.querySelectorAll("table:not(.histogram)"))
		makeSortable(/** @type {HTMLTableElement} */ (table));
	document
		.getElementById("trust")
		?.append(html("p", { class: "downloads" }, ...downloadButtons(stacks)));
	followLinksInPlace();
	if (!still || !view.panels.length) return;

	const viewer = new Viewer(stacks, { ownsPage: false, sideBySide: stacks.isComparison });
	if (lanes instanceof SVGSVGElement && view.intervals)
		viewer.timeline = new Timeline(viewer, lanes);
	linkFindings(viewer);
	redrawForPrinting(viewer);
	still.replaceWith(viewer.element);
	viewer.start();
}

startReport();
