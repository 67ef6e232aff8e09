// Files that each release wrote, one for each way of recording, open whole.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import zlib from "node:zlib";

import { asFolded, assertNear, data, findingsOf, Folded, run } from "../support/product.js";

const read = (file) => {
	const bytes = fs.readFileSync(file);
	return new Folded(String(file.endsWith(".gz") ? zlib.gunzipSync(bytes) : bytes));
};

/** The metric `goroutines` is now called `tasks`, and says what those are. */
function assertMigrated(rewritten, saved) {
	const lines = (text) => text.split("\n").sort();
	const migrated = saved
		.replaceAll('"metric":"goroutines"', '"metric":"tasks"')
		.replace('"type":"metric"', '"task_noun":"goroutine","type":"metric"');
	assert.deepEqual(lines(rewritten), lines(migrated));
}

for (const release of ["0.1.0", "0.1.0-d86f505"]) {
	const saved = (name) => data(`versions/1/${release}/${name}`);
	const recordings = fs.readdirSync(saved("")).filter((name) => name.includes(".folded"));

	for (const [name, source = name] of [
		...recordings.map((recording) => [recording]),
		["causes.svg", "causes.folded"],
		["timeline.html", "timeline.folded"],
	]) {
		test(`${release}: ${name} keeps every line and detail, and is reported with its total`, () => {
			const { stdout } = run([
				"render",
				"--strict",
				"--full-paths",
				"--format",
				"recording",
				saved(name),
			]);
			const { text } = read(saved(source));
			if (text.includes('"metric":"goroutines"')) assertMigrated(stdout, text);
			else assert.equal(stdout, text);
			assert.equal(findingsOf(saved(name)).total, read(saved(source)).sum());
		});
	}

	test(`${release}: a saved diff keeps both sides`, () => {
		for (const name of ["diff.svg", "diff.html"]) {
			const rows = [...asFolded(saved(name)).matchAll(/ (\d+) (\d+)$/gm)];
			assert.deepEqual(
				[1, 2].map((column) => rows.reduce((sum, row) => sum + Number(row[column]), 0)),
				[read(saved("perf.folded")).sum(), read(saved("proc.folded")).sum()],
			);
		}
	});

	test(`${release}: saved exports read back with their totals`, () => {
		const totalOf = (name) => new Folded(asFolded(saved(name))).sum();
		assert.equal(totalOf("causes.pb.gz"), read(saved("causes.folded")).sum());
		// Each stack's nanoseconds are rounded anew.
		assertNear(totalOf("timeline.trace.json"), read(saved("timeline.folded")).sum(), 1);
		const stalls = JSON.parse(fs.readFileSync(saved("stalls.json"))).traceEvents.filter(
			({ ph }) => ph === "B",
		);
		assertNear(
			totalOf("stalls.json"),
			stalls.reduce((sum, { args }) => sum + args.duration_ns / 1000, 0),
			1,
		);
	});
}
