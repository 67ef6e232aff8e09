import fs from "node:fs";

import { scratch, succeed } from "../support/product.js";

export function median(values) {
	return [...values].sort((a, b) => a - b)[values.length >> 1];
}

/** Runs the contestants in turn, round after round, so that noise hits them alike. */
export async function interleave(rounds, contestants) {
	const results = Object.fromEntries(Object.keys(contestants).map((name) => [name, []]));
	for (let round = 0; round < rounds; round++) {
		for (const [name, measure] of Object.entries(contestants))
			results[name].push(await measure());
	}
	return results;
}

export const medianOf = (results, field) => median(results.map((result) => result[field]));

/** Seconds of wall time, and peak megabytes. */
export function timeCommand(command, args) {
	const output = fs.openSync(scratch("output"), "w");
	const start = performance.now();
	const { stderr } = succeed("/usr/bin/time", ["-f", "%M", command, ...args], {
		stdio: ["ignore", output, "pipe"],
	});
	const seconds = (performance.now() - start) / 1000;
	fs.closeSync(output);
	return { seconds, megabytes: Number(stderr.trim().split("\n").at(-1)) / 1000 };
}

export function report(title, lines) {
	console.log(`\n${title}\n${lines.map((line) => `  ${line}`).join("\n")}`);
}
