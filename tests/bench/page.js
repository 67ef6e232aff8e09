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
		// A click on a folded box unfolds it, and leaves no ancestor to zoom out to.
		await click(
			[...document.querySelectorAll(".ancestors rect")].at(-1) ??
				document.querySelector('[title="Esc"]'),
		);
	}
	return times;
}

export async function clicking() {
	const plain = largeFolded(200000);
	const waiting = plain.replace(/ (\d+)$/gm, ";do_syscall_64_[k];pipe_read_[k];schedule_[k] $1");
	for (const [kind, input] of Object.entries({ classic: plain, compact: waiting })) {
		const url = written("large.svg", ["render", "--stall-pattern=."], input);
		await inBrowser(url, async (page) => {
			const times = await page.evaluate(timeClicks);
			report(`From a click to the next paint, on the ${kind} graph of 200,000 stacks`, [
				`median ${median(times).toFixed(0)} ms, slowest ${Math.max(...times).toFixed(0)} ms of ${times.length} clicks`,
			]);
		});
	}
}
