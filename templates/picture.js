// The script of an SVG file: swaps the still picture for the interactive one.
import { html, readData, svg, swatch } from "./dom.js";
import { Stacks } from "./stacks.js";
import { Viewer } from "./viewer.js";

/** @param {View["caption"]} caption */
function buildHeader({ title, subtitle, facts, headline, answers }) {
	return html(
		"header",
		{},
		html("h1", {}, title),
		...(subtitle ? [html("p", {}, subtitle)] : []),
		html("p", { class: "aside" }, facts),
		html("p", { class: "headline" }, headline),
		...answers.map((answer) =>
			html("p", { class: "answer" }, swatch(answer.color), answer.text),
		),
	);
}

function enlivenPicture() {
	const root = document.documentElement;
	const still = root.querySelector(".still");
	/** @type {View} */
	const view = JSON.parse(readData("offcpu-flame-view"));
	// Pasted into a page, the picture stays still: it must not take that page over.
	if (root.localName !== "svg" || !still || !view.panels.length) return;

	const viewer = new Viewer(new Stacks(readData("offcpu-flame-profile"), view), {
		ownsPage: true,
		sideBySide: false,
	});
	const page = html("div", { class: "picture" }, buildHeader(view.caption), viewer.element);
	const live = svg("foreignObject", { width: "100%", height: "100%" }, page);
	const stillBox = root.getAttribute("viewBox") ?? "";
	if (view.background) {
		root.setAttribute("data-theme", view.background.dark ? "dark" : "light");
		page.style.background = `linear-gradient(${view.background.top}, ${view.background.bottom})`;
	}
	const goLive = () => {
		root.removeAttribute("viewBox");
		root.classList.add("live");
		still.replaceWith(live);
	};
	addEventListener("beforeprint", () => {
		root.setAttribute("viewBox", stillBox);
		root.classList.remove("live");
		live.replaceWith(still);
	});
	addEventListener("afterprint", goLive);
	root.prepend(svg("title", {}, view.caption.title));
	goLive();
	viewer.start();
	viewer.graphs.focus({ preventScroll: true });
}

enlivenPicture();
