// The script of a report: the interactive graph, findings that zoom it, sorting, and the download.
import { addToHistory } from "./address.js";
import { button } from "./dom.js";
import { downloadButtons } from "./download.js";
import { Stacks } from "./stacks.js";
import { makeSortable } from "./tables.js";
import { Timeline } from "./timeline.js";
import { view } from "./view.js";
import { Viewer } from "./viewer.js";

const PAPER_WIDTH = 1000;

/** The address holds the view, so a link within the page scrolls and leaves that alone.
 * Back returns to where the reader was. */
function followLinksInPlace() {
	for (const link of document.querySelectorAll(".contents a, a.number")) {
		link.addEventListener("click", (event) => {
			const target = document.querySelector(link.getAttribute("href") ?? "");
			if (!(target instanceof HTMLElement)) return;
			event.preventDefault();
			addToHistory(location.href, false);
			if (target instanceof HTMLDetailsElement) target.open = true;
			target.tabIndex = -1;
			target.focus({ preventScroll: true });
			target.scrollIntoView();
		});
	}
}

/** @param {Viewer} viewer */
function linkFindings(viewer) {
	for (const finding of document.querySelectorAll("[data-finding]")) {
		const number = Number(finding.getAttribute("data-finding"));
		if (viewer.stacks.marks.has(number))
			finding.prepend(
				button("Show in graph", "Draw this finding alone", () =>
					viewer.showFinding(number),
				),
			);
	}
}

/** Paper cannot be clicked, so what is folded away is opened for it. */
function unfoldForPrinting() {
	/** @type {HTMLDetailsElement[]} */
	let closed = [];
	addEventListener("beforeprint", () => {
		closed = [...document.querySelectorAll("details")].filter(
			(details) => !details.open && details.matches(".reference, .still-graph"),
		);
		for (const details of closed) details.open = true;
	});
	addEventListener("afterprint", () => {
		for (const details of closed) details.open = false;
	});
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

/** A long table scrolls, and would hide the row that matters. */
function scrollToRowThatStandsOut() {
	const row = document.querySelector("tr.stands-out");
	const box = row?.closest(".table");
	if (row instanceof HTMLElement && box) box.scrollTop = row.offsetTop - box.clientHeight / 2;
}

function startReport() {
	const stacks = new Stacks();
	const still = document.querySelector("#graph > svg");
	const lanes = document.querySelector(".lanes");
	for (const table of document.querySelectorAll("table:not(.histogram)"))
		makeSortable(/** @type {HTMLTableElement} */ (table));
	document.querySelector(".downloads")?.append(...downloadButtons(stacks));
	scrollToRowThatStandsOut();
	unfoldForPrinting();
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
