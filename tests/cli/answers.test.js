// Findings, idle time, diffs and the gate.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import Ajv from "ajv";
import markdownIt from "markdown-it";

import { largeFolded } from "../support/inputs.js";
import {
	assertRefused,
	attempt,
	data,
	findingsOf,
	Folded,
	framesOf,
	run,
	scratch,
	stackKey,
} from "../support/product.js";

const [BEFORE, AFTER] = ["before", "after"].map((side) => data(`captures/postgres-${side}.folded`));
const RECORDING = data("versions/1/recording.folded");
const diffOf = (...args) => JSON.parse(run(["diff", "--format", "json", ...args]).stdout);

let files = 0;
/** A recording from [stack, µs] pairs, with a length in seconds if one is given. */
function recording(stacks, seconds, facts = {}) {
	const detail = {
		type: "recording",
		id: `r${files}`,
		unit: "us",
		metric: "off-cpu",
		duration_ns: seconds * 1e9,
		...facts,
	};
	return scratch(
		`made-${files++}.folded`,
		`${stacks.map((stack) => stack.join(" ")).join("\n")}\n${seconds ? `# offcpu-flame/1 ${JSON.stringify(detail)}\n` : ""}`,
	);
}

test("PostgreSQL's first finding is the WAL flush", () => {
	const [first] = findingsOf(BEFORE).findings;
	assert.equal(
		first.sentence,
		"postgres waited 181 ms for the flush of the write-ahead log in XLogFlush → fdatasync.",
	);
	assert.equal(
		first.weight,
		new Folded(fs.readFileSync(BEFORE, "utf8")).sum(/;XLogFlush;.*;fdatasync;.*;io_schedule/),
	);
	assert.equal(first.count, undefined);
});

test("the diff of two pictures lists XLogFlush first, as removed, and gates one way only", () => {
	const [before, after] = [BEFORE, AFTER].map((file, side) =>
		scratch(`${side}.svg`, run(["render", file]).stdout),
	);
	assert.match(
		run(["diff", before, after, "--format", "md", "--fail-above", "10%"]).stdout,
		/^1\. \*\*Removed: .*`XLogFlush`/m,
	);
	assert.ok(
		framesOf(run(["diff", before, after]).stdout).some(
			(frame) => frame.label === "XLogFlush (removed)",
		),
	);
	assert.equal(
		attempt(["diff", after, before, "--fail-above", "10%", "-o", scratch("failed.md")]).status,
		3,
	);
	assert.match(
		fs.readFileSync(scratch("failed.md"), "utf8"),
		/The gate failed[^]*New: .*`XLogFlush`/,
	);
});

test("a lack of CPU says what the threads were busy with, where a rule has words for most of it", () => {
	const { findings, minor } = findingsOf(data("captures/node-pool-on-two-cpus.folded.gz"));
	assert.match(
		findings[0].sentence,
		/that thread, node, is busy with work in libuv's thread pool/,
	);
	assert.match(
		[...findings, ...minor].find(({ reason }) => reason === "preempted").sentence,
		/for a CPU while busy with work in libuv's thread pool, behind node/,
	);
});

test("stalls and idle time each get a panel, unless told otherwise", () => {
	const roots = (...flags) =>
		framesOf(run(["render", BEFORE, ...flags]).stdout).filter((frame) =>
			/^all\b/.test(frame.name),
		);
	assert.deepEqual(
		roots().map((root) => [root.name, root.width]),
		[
			["all stalls", 1180],
			["all idle time", 1180],
		],
	);
	assert.deepEqual(
		roots("--idle", "show").map((root) => root.tooltip),
		["all (21.5 s, 100.00%)"],
	);
	assert.equal(roots("--idle", "hide")[0].tooltip, roots()[0].tooltip.replace(" stalls", ""));
	assert.equal(
		findingsOf(BEFORE, "--stall-pattern", "^secure_read$").findings[0].function,
		"pq_getbyte",
	);
	assert.doesNotMatch(
		findingsOf(BEFORE, "--idle-pattern", "XLogFlush").findings[0].sentence,
		/XLogFlush/,
	);
	assert.deepEqual(Object.keys(findingsOf(BEFORE, "--reason", "disk,page-fault").reasons), [
		"disk",
		"page fault",
	]);
});

test("the idle wait is found from the shape of the tree", () => {
	const stallsOf = (stacks) =>
		findingsOf(
			recording(
				stacks.map((stack) => [stack, 1e6]),
				1,
			),
		)
			.findings.map((finding) => finding.function)
			.sort();
	assert.deepEqual(stallsOf(["t;main;loop;deep;deeper;epoll_wait", "t;main;loop;job;usleep"]), [
		"job",
	]);
	assert.deepEqual(stallsOf(["t;main;usleep", "t;main;query;recv"]), ["query"]);
	assert.deepEqual(
		stallsOf([
			"t;run;take;pthread_cond_wait",
			"t;run;job;ask;poll",
			"t;run;job;pthread_mutex_lock",
		]),
		["ask", "job"],
	);
	assert.deepEqual(stallsOf(["t;main;sleep", "t;main;pthread_join"]), []);
	assert.deepEqual(
		stallsOf(["pool;run;take;pthread_cond_wait", "ticker;run;tick;nap;usleep"]),
		[],
	);
	assert.deepEqual(
		stallsOf(
			[..."12345"]
				.map((n) => `w${n};run;pop;wait;pthread_cond_wait`)
				.concat("w1;run;job;usleep"),
		),
		["job"],
	);
	assert.equal(findingsOf(recording([["t;main;recv", 1]], 1)).idle[0].guess, true);
});

test("diffs are per second, per operation, by share or raw, and say which", () => {
	const [before, after] = [
		recording([["t;f;fsync", 100000]], 1),
		recording([["t;f;fsync", 300000]], 2),
	];
	for (const [flags, basis, headline] of [
		[[], "per-second", /100 ms\/s to 150 ms\/s \(\+50%\), compared per second/],
		[["--ops", "10,60"], "per-operation", /10.0 ms\/op to 5.00 ms\/op \(-50%\)/],
		[["--normalize"], "share", /\(\+0%\), compared by share/],
		[["--raw"], "raw", /100 ms to 300 ms \(\+200%\)/],
	]) {
		assert.equal(diffOf(before, after, ...flags).basis, basis);
		assert.match(diffOf(before, after, ...flags).headline, headline);
	}
	assert.equal(diffOf(recording([["t;f;fsync", 1]]), after).basis, "raw");
	assert.equal(
		run(["diff", before, after, "--format", "folded"]).stdout,
		"t;f;fsync 100000 300000\n",
	);
	assert.equal(
		run(["diff", before, after, "--format", "folded", "--normalize"]).stdout,
		"t;f;fsync 300000 300000\n",
	);
});

test("the gate takes a share or a time, and ignores growth under 1 ms a second", () => {
	const status = (before, after, ...flags) =>
		attempt([
			"diff",
			...[before, after].map((us) =>
				recording(
					[
						["t;f;fsync", us],
						["t;epoll_wait", us * 9],
					],
					10,
				),
			),
			"--fail-above",
			...flags,
		]).status;
	assert.deepEqual([status(1e6, 1.1e6, "10%"), status(1e6, 1.11e6, "10%")], [0, 3]);
	assert.deepEqual([status(1e6, 1.04e6, "5ms"), status(1e6, 1.06e6, "5ms")], [0, 3]);
	assert.deepEqual([status(1000, 10000, "10%"), status(1000, 12000, "10%")], [0, 3]);
	assert.deepEqual(
		[status(1e6, 2e6, "10%", "--ops", "1,2"), status(1e6, 2e6, "10%", "--normalize")],
		[0, 3],
	);
});

test("addresses, thread numbers, hashes and clone suffixes do not split a function", () => {
	const before = recording([
		[
			"w-1;app::run::h0123456789abcdef;flush.isra.0;lib.so+0x10;0x7f01;read@@GLIBC_2.2;schedule",
			5,
		],
	]);
	const after = recording([
		[
			"w-7;_ZN3app3run17hfedcba9876543210E;flush.part.1;lib.so+0x24;0x7f99;read;schedule_[k]",
			7,
		],
	]);
	assert.equal(
		run(["diff", before, after, "--format", "folded"]).stdout,
		"w-*;app::run;flush;lib.so+0x…;0x…;read;schedule 5 7\n",
	);
});

test("nothing below a cut-off is marked as new or removed", () => {
	const whole = scratch("whole.folded", largeFolded(300));
	const cut = scratch("cut.svg", run(["render", whole, "--max-size", "100k"]).stdout);
	for (const pair of [
		[whole, cut],
		[cut, whole],
	]) {
		const tooltips = framesOf(run(["diff", ...pair]).stdout)
			.map((frame) => frame.tooltip)
			.join("\n");
		assert.match(tooltips, /below the cut-off/);
		assert.doesNotMatch(tooltips, /; (new|removed)/);
		assert.doesNotMatch(run(["diff", ...pair, "--format", "md"]).stdout, /New:|Removed:/);
	}
});

test("inputs that cannot be compared are named", () => {
	const stacks = [["t;f;fsync", 1]];
	assertRefused(
		attempt(["diff", data("captures/perf-cpu-clock.txt"), RECORDING]),
		1,
		/BEFORE is in ns and AFTER in us/,
	);
	assert.match(
		run(["diff", recording(stacks, 1, { filters: { min_ns: 5 } }), recording(stacks, 1)])
			.stderr,
		/filters differ.*"min_ns":5/,
	);
});

test("the JSON follows its schema", () => {
	const validate = new Ajv({ strict: false }).compile(
		JSON.parse(fs.readFileSync(data("../../docs/findings.schema.json"))),
	);
	for (const json of [
		findingsOf(RECORDING),
		findingsOf(BEFORE),
		findingsOf(data("cases/frac.folded")),
		diffOf(BEFORE, AFTER, "--fail-above", "1%"),
		diffOf(RECORDING, RECORDING),
		findingsOf(data("versions/1/metrics.folded")),
		diffOf(data("versions/1/metrics.folded"), data("versions/1/metrics.svg")),
	]) {
		assert.ok(validate(json), JSON.stringify(validate.errors));
	}
	assert.equal(validate({ ...findingsOf(RECORDING), findings: [{}] }), false);
});

test("in Markdown, names stay text and the whole stays short", () => {
	const names = [
		"</script><img onerror=alert(1) src=x>",
		"a|b`c``d",
		"[x](http://example.org) *y*",
		"`",
	];
	const input = recording(
		names.map((name) => [`${name};${name};fsync`, 1e6]),
		1,
		{ target: "<b>@all" },
	);
	const html = markdownIt({ html: true }).render(
		run([
			"diff",
			input,
			recording([["t;f;fsync", 1]], 1),
			"--format",
			"md",
			"--title",
			"<i>_t_",
		]).stdout,
	);
	assert.doesNotMatch(html, /<(img|a|b|i|em)\b/);
	for (const name of names)
		assert.ok(
			html.includes(`<td><code>${markdownIt().utils.escapeHtml(name)}</code></td>`),
			name,
		);

	const long = Array.from({ length: 500 }, (_, i) => [
		`${i}${"`".repeat(5000)};${[1, 2, 3, 4].map((n) => `${i}${n}${"`".repeat(5000)}`).join(";")};fsync`,
		1e6,
	]);
	assert.ok(run(["diff", recording(long, 1), input, "--format", "md"]).stdout.length < 60000);
});

test("in Markdown, a tracker finds no link, mention or reference outside code", () => {
	const references = "@all #12 !12 GH-12 ~bug :tada: www.a.org a://b me@a.org a.org 0a1b2c3d";
	for (const name of references.split(" ")) {
		const stacks = [[`a ${name};${name};${name}`, 1e6]];
		for (const args of [
			[recording(stacks, 1, { target: name, label: name, kernel: name, warnings: [name] })],
			[recording(stacks, 1, { unit: name, metric: name, group: name })],
			[recording(stacks, 1), "--title", `a ${name}`, "--subtitle", name, "--countname", name],
		]) {
			const { stdout } = run(["report", "--format", "md", ...args]);
			const html = markdownIt({ linkify: true }).render(stdout);
			assert.ok(html.includes(name));
			assert.ok(!html.replace(/<code>.*?<\/code>/g, "").includes(name), stdout);
		}
	}
});

test("every kind of lost time is stated in the report", () => {
	const reportWith = (losses) =>
		run(["report", "--format", "text", recording([["t;f;fsync", 1e6]], 1, { losses })])
			.stdout.split(/\s+/)
			.join(" ");
	assert.doesNotMatch(reportWith({}), /time is missing/);
	for (const [kind, sentence] of Object.entries({
		threads_untraced: /time is missing: 3 threads could not be traced/,
		thread_totals: /time is missing: .* 3 lost their totals/,
		backwards_clock: /time is missing: .* 3 waits had a negative length/,
		unended_waits: /time is missing: the kernel did not report the end of 3 waits/,
		perf_records: /time is missing: perf lost 3 records/,
	}))
		assert.match(reportWith({ [kind]: 3 }), sentence);
});

test("a task's timer is no finding, whether or not a sample met the task ready to run", () => {
	const TIMER = "python3;tick (clock.py);sleep (asyncio/tasks.py)";
	const task = (label, reason, weight) => ({
		type: "stack",
		frames: `${TIMER};${label}`,
		key: stackKey(`${TIMER};${label}`),
		reason,
		weight,
		count: 0,
		longest_ns: 0,
		histogram: [],
		threads: [1],
		evidence: ["main-thread", "same-work"],
	});
	const metric = { type: "metric", unit: "us", duration_ns: 2e9, task_noun: "task" };
	const asleep = task("[future]", "sleep", 1900000);

	for (const tasks of [[asleep], [asleep, task("[ready]", "condition", 20000)]]) {
		const file = recording([["python3;main;epoll_wait", 1900000]], 2, { id: "timer" });
		for (const detail of [metric, ...tasks]) {
			const line = JSON.stringify({ id: "timer", metric: "tasks", ...detail });
			fs.appendFileSync(file, `# offcpu-flame/1 ${line}\n`);
		}
		assert.deepEqual(findingsOf(file).findings, []);
		assert.match(
			run(["render", "--metric", "tasks", "--format", "folded", file]).stdout,
			/tick/,
		);
	}
});
