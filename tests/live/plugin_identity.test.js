// A library that takes the address of another never gets its names. SWAP_RUNS repeats each test.
import assert from "node:assert/strict";
import fs from "node:fs";

import { program, scratch } from "../support/product.js";
import { GUEST, live, record, UNSAMPLED } from "./live.js";

// Alike in size and time, as files from one package or one image are.
const libraries = ["first.so", "other.so"].map((name) => {
	fs.copyFileSync(program(name), scratch(name));
	fs.utimesSync(scratch(name), 1e9, 1e9);
	return scratch(name);
});

/** Under emulation, a short sleep can be over before it has begun. */
const brief = (microseconds) => (GUEST ? 5000 : microseconds);

for (const [what, options, rounds, microseconds, areas] of [
	["that are gone when their stack is read", UNSAMPLED, 3, 20000, 0],
	["among thousands of areas", UNSAMPLED, 3, 20000, 3000],
	["without BPF", ["--backend", "proc"], 10, 20000, 0],
]) {
	live(`libraries ${what} have their own names`, () => {
		for (let run = 0; run < (process.env.SWAP_RUNS ?? 1); run++) {
			const command = [program("plugin_swapper"), ...libraries, rounds, microseconds, areas];
			const recording = record([...options, "--", ...command]);
			assert.equal(
				recording.sum(/call_first;.*nap_in_other|call_other;.*nap_in_first/),
				0,
				recording.text,
			);
			for (const name of ["first", "other"])
				assert.ok(
					recording.sum(new RegExp(`;call_${name};plugin_entry;nap_in_${name};`)),
					recording.text,
				);
		}
	});
}

live("rules are cached for a process with more code mappings than a layout holds", () => {
	const command = [program("plugin_swapper"), ...libraries, 100, brief(200), 3000];
	const { cost } = record(["--exact", "--state", "S", "--", ...command]).recording;
	assert.ok(cost.captures >= 200 && cost.misses < cost.captures / 3, JSON.stringify(cost));
});

live("a program that becomes another of the same name, size and time keeps its own names", () => {
	const bytes = fs.readFileSync(program("plugin_swapper"), "latin1");
	const [before, after] = [bytes, bytes.replaceAll("call_first", "call_wrong")].map((text, i) => {
		const file = `${fs.mkdtempSync(scratch(`exec-${i}`))}/swapper`;
		fs.writeFileSync(file, text, { encoding: "latin1", mode: 0o755 });
		fs.utimesSync(file, 1e9, 1e9);
		return file;
	});
	for (let run = 0; run < (process.env.SWAP_RUNS ?? 1); run++) {
		const command = [before, ...libraries, 1, brief(100), 0, after, ...libraries, 1, 20000, 0];
		const recording = record(["--exact", "--state", "S", "--", ...command]);
		for (const caller of ["call_first", "call_wrong"])
			assert.equal(
				recording.stacks.filter(({ text }) => text.includes(`;${caller};`)).length,
				1,
				recording.text,
			);
	}
});
