// Saving the embedded profile as a folded file.
import { button, html } from "./dom.js";
import { formatDigits } from "./numbers.js";
import { foldNames } from "./stacks.js";
import { constants, view } from "./view.js";

/** @typedef {import("./stacks.js").Stacks} Stacks */

/** Details are copied as text, one to a line: a double cannot hold a time in nanoseconds.
 * @param {Stacks} stacks @param {Side} side */
function detailLines({ json, profile }, side) {
	const opening = '\n"details":[[';
	const sides = json.slice(json.lastIndexOf(opening) + opening.length, -"]]}".length);
	const trueNames = profile.names
		.filter((name) => name.includes(";"))
		.map((name) => JSON.stringify({ id: "", name, type: "name" }));
	return [...sides.split("],\n[")[side].split(",\n").filter(Boolean), ...trueNames].map(
		(detail) => constants.DETAIL_PREFIX + detail,
	);
}

/** @param {Stacks} stacks @param {Side} side */
function plainLines(stacks, side) {
	/** @type {Map<string, bigint>} */
	const sums = new Map();
	for (let stack = 0; stack < stacks.count && !stacks.graphs[stack]; stack++) {
		if (stacks.side(stack) !== side) continue;
		const text = foldNames(stacks.recordedNames(stack));
		sums.set(text, (sums.get(text) ?? 0n) + stacks.exactWeight(stack, stacks.recordedWeights));
	}
	return [...sums].map(
		([text, sum]) => `${text} ${formatDigits(sum, stacks.profile.decimals, false)}`,
	);
}

/** @param {Stacks} stacks @param {Side} side @param {string} name */
function download(stacks, side, name) {
	const text = [...plainLines(stacks, side), ...detailLines(stacks, side), ""].join("\n");
	const address = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
	html("a", { href: address, download: `${name}.folded` }).click();
	setTimeout(() => URL.revokeObjectURL(address), 60000);
}

/** A diff gives a file for each side: lines with two counts would lose the recordings' lengths.
 * @param {Stacks} stacks */
export function downloadButtons(stacks) {
	const hint = "For render, diff and other tools";
	if (!stacks.isComparison)
		return [button("Download the folded file", hint, () => download(stacks, 0, view.fileName))];
	return [
		button("Download before", hint, () => download(stacks, 1, `${view.fileName}-before`)),
		button("Download after", hint, () => download(stacks, 0, `${view.fileName}-after`)),
	];
}
