// The script of an SVG file: swaps the still picture for the interactive one.
import { html, svg, swatch } from "./dom.js";
import { Stacks } from "./stacks.js";
import { view } from "./view.js";
import { Viewer } from "./viewer.js";

/** @param {Viewer} viewer @param {KeyedLine} answer */
function buildAnswer(viewer, answer) {
	const mark = viewer.stacks.marks.find(({ number }) => number === answer.number);
	const number = html(
		"button",
		{ type: "button", class: "number", title: "Zoom the graph to this finding" },
		String(answer.number),
	);
	number.disabled = !mark;
	number.addEventListener("click", () => mark && viewer.showFinding(mark));
	return html(
		"p",
		{ class: "answer" },
		...(answer.number ? [number] : []),
		swatch(answer),
		html("span", {}, answer.text),
	);
}

/** As html_write_request_bar() in render/report/html_requests.c does. @param {string} heading @param {KeyedLine[]} parts */
function buildRequestBar(heading, parts) {
	const segments = parts.map((part) => {
		const segment = swatch(part);
		segment.style.width = `${part.share * 100}%`;
		return segment;
	});
	const keys = parts.map((part) => html("span", {}, swatch(part), part.text));
	return html(
		"div",
		{ class: "requests" },
		html("b", {}, heading),
		html("div", { class: "segments" }, ...segments),
		html("div", { class: "legend" }, ...keys),
	);
}

/** @param {Viewer} viewer */
function buildHeader(viewer) {
	const { title, subtitle, facts, headline, answers, requestHeading, requestParts } =
		view.caption;
	return html(
		"header",
		{},
		html("h1", {}, title),
		...(subtitle ? [html("p", {}, subtitle)] : []),
		html("p", { class: "aside" }, facts),
		html("p", { class: "headline" }, headline),
		...answers.map((answer) => buildAnswer(viewer, answer)),
		...(requestHeading ? [buildRequestBar(requestHeading, requestParts)] : []),
	);
}

/** An SVG is printed on one sheet, so the whole page is scaled to fit it. @param {HTMLElement} page @param {Element} holder */
function fitToPaper(page, holder) {
	const root = document.documentElement;
	const resize = (
		/** @type {string | number} */ width,
		/** @type {string | number} */ height,
	) => {
		holder.setAttribute("width", String(width));
		holder.setAttribute("height", String(height));
	};
	addEventListener("beforeprint", () => {
		root.setAttribute("viewBox", `0 0 ${page.offsetWidth} ${page.scrollHeight}`);
		resize(page.offsetWidth, page.scrollHeight);
	});
	addEventListener("afterprint", () => {
		root.removeAttribute("viewBox");
		resize("100%", "100%");
	});
}

function startPicture() {
	const root = document.documentElement;
	const still = root.querySelector(".still");
	// Pasted into a page, the picture stays still: it must not take that page over.
	if (root.localName !== "svg" || !still || !view.panels.length) return;

	const viewer = new Viewer(new Stacks(), { ownsPage: true, sideBySide: false });
	const page = html("div", { class: "picture" }, buildHeader(viewer), viewer.element);
	const holder = svg("foreignObject", { width: "100%", height: "100%" }, page);
	if (view.background)
		page.style.background = `linear-gradient(${view.background.top}, ${view.background.bottom})`;
	fitToPaper(page, holder);
	root.prepend(svg("title", {}, view.caption.title));
	root.removeAttribute("viewBox");
	root.setAttribute("preserveAspectRatio", "xMidYMin");
	root.classList.add("live");
	still.replaceWith(holder);
	viewer.start();
	viewer.graphs.focus({ preventScroll: true });
}

startPicture();
