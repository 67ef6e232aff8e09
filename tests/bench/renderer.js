// Drawing and reading large inputs, beside FlameGraph's scripts.
import fs from "node:fs";
import path from "node:path";

import { largeStacks } from "../support/inputs.js";
import { BINARY, data, FLAMEGRAPH_PL, scratch } from "../support/product.js";
import { interleave, medianOf, report, timeCommand } from "./measure.js";

/** Debian has flamegraph.pl but no collapser; a checkout of FlameGraph has both. */
const peer = (name) => process.env.FLAMEGRAPH_DIR && path.join(process.env.FLAMEGRAPH_DIR, name);

function writeFolded(name, count) {
	const file = fs.openSync(scratch(name), "w");
	for (const { frames, weight } of largeStacks(count))
		fs.writeSync(file, `${frames.join(";")} ${weight}\n`);
	// Else writing it back to the disk would compete with the first rounds.
	fs.fsyncSync(file);
	fs.closeSync(file);
	return scratch(name);
}

const megabytesOf = (file) => `${(fs.statSync(file).size / 1e6).toFixed(0)} MB`;
const describe = (runs) =>
	`${medianOf(runs, "seconds").toFixed(2)} s and ${medianOf(runs, "megabytes").toFixed(0)} MB`;
const ratio = (slow, fast) => (medianOf(slow, "seconds") / medianOf(fast, "seconds")).toFixed(1);

export async function drawing() {
	const [large, huge] = [
		writeFolded("large.folded", 200000),
		writeFolded("huge.folded", 2000000),
	];
	const { ours, theirs, tenfold } = await interleave(5, {
		ours: () => timeCommand(BINARY, ["render", large]),
		theirs: () => timeCommand("perl", [peer("flamegraph.pl") ?? FLAMEGRAPH_PL, large]),
		tenfold: () => timeCommand(BINARY, ["render", huge]),
	});
	report(`Drawing 200,000 stacks (${megabytesOf(large)})`, [
		`we take ${describe(ours)}, flamegraph.pl ${describe(theirs)}: ${ratio(theirs, ours)} times faster`,
		`ten times the input takes ${describe(tenfold)}: ${ratio(tenfold, ours)} times as long`,
	]);
}

export async function collapsing() {
	const sample = `${fs.readFileSync(data("captures/perf-sched-switch.txt"), "utf8").trimEnd()}\n\n`;
	const input = scratch("perf.txt", sample.repeat(Math.ceil(60e6 / sample.length)));
	const collapser = peer("stackcollapse-perf.pl");
	const { ours, theirs } = await interleave(3, {
		ours: () => timeCommand(BINARY, ["render", "--format", "folded", input]),
		theirs: () => collapser && timeCommand("perl", [collapser, input]),
	});
	report(`Collapsing perf script's text (${megabytesOf(input)})`, [
		collapser
			? `we take ${describe(ours)}, stackcollapse-perf.pl ${describe(theirs)}: ${ratio(theirs, ours)} times faster`
			: `we take ${describe(ours)}; set FLAMEGRAPH_DIR to a checkout of FlameGraph to compare`,
	]);
}
