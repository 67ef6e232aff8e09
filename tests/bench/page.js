// How long the large graph takes to answer a click, in Chromium.
import { inBrowser, written } from "../browser/browser.js";
import { largeFolded } from "../support/inputs.js";
import { median, report } from "./measure.js";

/** Runs in the page. Zooms into frames of many widths and out again; times each to its paint. */
async function timeClicks() {
	const click = async (rect) => {
		const start = performance.now();
		rect.dispatchEvent(new MouseEvent("click", { bubbles: true }));
		await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
		times.push(performance.now() - start);
		await new Promise((rested) => setTimeout(rested, 200));
	};
	const times = [];
	for (const widest of [1100, 800, 500, 300, 150, 80, 40, 20, 10, 5]) {
		const rects = [...document.querySelectorAll(".canvas rect")].filter(
			(rect) => rect.width.baseVal.value < widest,
		);
		await click(
			rects.reduce((a, b) => (a.width.baseVal.value > b.width.baseVal.value ? a : b)),
		);
		await click([...document.querySelectorAll(".ancestors rect")].at(-1));
	}
	return times;
}

export function clicking() {
	return inBrowser(written("large.svg", ["render"], largeFolded(200000)), async (page) => {
		const times = await page.evaluate(timeClicks);
		report("From a click to the next paint, on the graph of 200,000 stacks", [
			`median ${median(times).toFixed(0)} ms, slowest ${Math.max(...times).toFixed(0)} ms of ${times.length} clicks`,
		]);
	});
}
