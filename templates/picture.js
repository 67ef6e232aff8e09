// The script of an SVG file: swaps the still picture for the interactive one.
import { html, svg, swatch } from "./dom.js";
import { Stacks } from "./stacks.js";
import { view } from "./view.js";
import { Viewer } from "./viewer.js";

/** @param {Viewer} viewer @param {KeyedLine} answer */
function buildAnswer(viewer, answer) {
	const number = html(
		"button",
		{ type: "button", class: "number", title: "Draw this finding alone" },
		String(answer.number),
	);
	number.disabled = !viewer.stacks.marks.has(answer.number);
	number.addEventListener("click", () => viewer.showFinding(answer.number));
	return html(
		"p",
		{ class: "answer" },
		...(answer.number ? [number] : []),
		swatch(answer),
		html("span", {}, answer.text),
	);
}

/** @param {Viewer} viewer */
function buildHeader(viewer) {
	const { title, subtitle, facts, headline, answers } = view.caption;
	return html(
		"header",
		{},
		html("h1", {}, title),
		...(subtitle ? [html("p", {}, subtitle)] : []),
		html("p", { class: "aside" }, facts),
		html("p", { class: "headline" }, headline),
		...answers.map((answer) => buildAnswer(viewer, answer)),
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
	// Without this, a phone lays the picture out as if it were 980 pixels wide.
	const viewport = html("meta", { name: "viewport", content: "width=device-width" });
	const page = html("div", { class: "picture" }, viewport, buildHeader(viewer), viewer.element);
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
