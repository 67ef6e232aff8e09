// Fitting names into a number of character cells, as render/flamegraph/label.c does.
import { constants } from "./view.js";

const ELLIPSIS = "\u2026";

/** @param {string} name */
export function withoutSuffix(name) {
	return name.replace(/_\[[kjiw]\]$/, "");
}

/** @param {string} text @param {number} cells */
function firstCells(text, cells) {
	let length = 0;
	for (const character of text) {
		const code = character.codePointAt(0) ?? 0;
		cells -= code < 0x1100 || (code >= 0x2010 && code <= 0x22ff) ? 1 : 2;
		if (cells < 0) break;
		length += character.length;
	}
	return text.slice(0, length);
}

/** @param {string} text @param {number} cells */
export function fits(text, cells) {
	return firstCells(text, cells).length === text.length;
}

/** @param {string} name */
function withoutTemplates(name) {
	let shorter = "";
	let depth = 0;
	for (let i = 0; i < name.length; i++) {
		if (name[i] === "<" && (depth || !/operator<?$/.test(name.slice(Math.max(i - 9, 0), i)))) {
			if (!depth++) shorter += `<${ELLIPSIS}>`;
		} else if (name[i] === ">" && depth && name[i - 1] !== "-") {
			depth--;
		} else if (!depth) {
			shorter += name[i];
		}
	}
	return shorter;
}

/** @param {string} name @param {number} cells */
export function fitLabel(name, cells) {
	if (fits(name, cells)) return name;
	if (cells < constants.MIN_LABEL_CELLS) return "";
	name = withoutTemplates(name);
	while (!fits(name, cells)) {
		const scope = name.indexOf("::");
		if (scope < 0 || scope + 2 >= name.length) return firstCells(name, cells - 1) + ELLIPSIS;
		name = name.slice(scope + 2);
	}
	return name;
}

/** @param {string} first @param {string} last @param {number} folded @param {number} cells */
export function fitFoldedLabel(first, last, folded, cells) {
	const whole = `${first} ${ELLIPSIS} ${last} (${folded + 1} frames)`;
	const count = ` +${folded}`;
	if (last && fits(whole, cells)) return whole;
	if (cells < constants.MIN_COUNTED_CELLS + count.length) return fitLabel(first, cells);
	return fitLabel(first, cells - count.length) + count;
}
