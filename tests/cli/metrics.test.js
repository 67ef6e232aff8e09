// A recording with several metrics, through every reader and writer.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import markdownIt from "markdown-it";

import {
	asFolded,
	assertRefused,
	attempt,
	data,
	findingsOf,
	Folded,
	randomSource,
	run,
	scratch,
} from "../support/product.js";

const FILE = data("versions/1/metrics.folded");
const totals = (...args) =>
	Object.fromEntries(
		Object.entries(findingsOf(...args).metrics).map(([name, { total }]) => [name, total]),
	);

test("every metric outlives each format, and a change of the drawn one", () => {
	for (const name of ["metrics.svg", "metrics.html"])
		assert.deepEqual(totals(data(`versions/1/${name}`)), totals(FILE));
	for (const name of ["m.svg", "m.html", "m.folded"]) {
		run(["render", FILE, "--metric", "read-bytes", "-o", scratch(name)]);
		assert.deepEqual(totals(scratch(name)), totals(FILE), name);
		assert.equal(asFolded(scratch(name), "--metric", "off-cpu"), asFolded(FILE));
	}
	assert.equal(new Folded(asFolded(FILE, "--metric", "read-bytes")).sum(/;scan_rows;/), 100000);
	assertRefused(
		attempt(["render", FILE, scratch("m.folded"), "--format", "md"]),
		1,
		/unit|another metric/,
	);
});

test("filters and sums apply to every metric", () => {
	assert.equal(totals(FILE, "--include", "^echo$")["write-bytes"], 165);
	assert.equal(totals(FILE, FILE)["sync-calls"], 10);
});

test("a metric that is lacking is an error that lists the others", () => {
	assertRefused(
		attempt(["render", FILE, "--metric", "nope"]),
		1,
		/no metric 'nope'.* off-cpu, block-bytes, /,
	);
});

test("a diff compares every metric", () => {
	const after = scratch("after.folded");
	run(["render", FILE, "--exclude", "scan_rows", "-o", after]);
	run(["diff", FILE, after, "-o", scratch("diff.html")]);
	const { before, after: now, findings } = findingsOf(scratch("diff.html")).metrics["read-bytes"];
	assert.equal(before.total - now.total, 100000);
	assert.deepEqual([findings[0].function, findings[0].status], ["scan_rows", "removed"]);
	assert.match(
		run(["diff", FILE, after, "--metric", "read-calls", "--format", "text"]).stdout,
		/Removed: scan_rows/,
	);
});

test("large metrics are merged to fit the size, with exact totals by kind, and hostile names stay text", () => {
	const random = randomSource(6);
	const metric = "<img src=x>|`";
	const detail = (object) =>
		`# offcpu-flame/1 ${JSON.stringify({ id: "x", metric, ...object })}\n`;
	const stacks = Array.from({ length: 5000 }, (_, i) =>
		detail({
			type: "stack",
			weight: 1 + random(999),
			frames: `t;f${i};g${random(99)};[${random(2) ? "file" : "pipe"}]`,
		}),
	);
	const file = scratch(
		"large.folded",
		`t;wait;schedule 5\n${detail({ type: "metric", unit: "bytes", group: metric })}${stacks.join("")}`,
	);
	run(["report", file, "--max-size", "300k", "-o", scratch("small.html")]);
	const page = fs.readFileSync(scratch("small.html"), "utf8");
	assert.ok(page.length <= 300000 && page.includes("[thin stacks]") && !page.includes("<img"));
	assert.deepEqual(
		findingsOf(scratch("small.html")).metrics[metric].kinds,
		findingsOf(file).metrics[metric].kinds,
	);
});

test("in Markdown, a metric's unit stays text", () => {
	const text = fs.readFileSync(FILE, "utf8");
	const file = scratch(
		"unit.folded",
		text.replaceAll('"unit":"bytes"', '"unit":"<img src=x>|*b*"'),
	);
	const [beside, alone] = [[], ["--metric", "read-bytes"]].map((args) =>
		markdownIt({ html: true }).render(run(["report", file, "--format", "md", ...args]).stdout),
	);
	assert.match(alone, /&lt;img src=x&gt;/);
	assert.doesNotMatch(beside + alone, /<(img|em)\b/);
});
