// Other tools' text, as people save and paste it: each is read rightly, or refused by its name.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import {
	asFolded,
	assertNear,
	assertRefused,
	attempt,
	data,
	findingsOf,
	FLAMEGRAPH_PL,
	Folded,
	run,
	scratch,
	succeed,
} from "../support/product.js";

const file = (name) => data(`faults/${name}`);
const readStrictly = (input) => run(["render", "--strict", "--format", "folded"], { input }).stdout;
const recordingOf = (input) =>
	new Folded(run(["render", "--format", "recording"], { input }).stdout);

for (const [name, unit, ...lines] of [
	["bcc-pasted.txt", "us", "calc;main;fsync;io_schedule;schedule 900000"],
	["bcc-profile.txt", "samples", "calc;main;crunch 200", "calc;main;fill 45"],
	["bcc-old.txt", "us", "calc;vfs_read;pipe_read;schedule 400"],
	["bpftrace-stats.txt", "us", "pipe_read_[k];schedule_[k] 4000"],
	["bpftrace-hist-first.txt", "us", "pipe_read_[k];schedule_[k] 4000"],
	["bpftrace.json", "us", "shop;pipe_read_[k];schedule_[k] 4000"],
	["misc.perf", "ns", "sh;main;work 2000000"],
	["no-time.perf", "samples", "shop;main;work 2"],
	[
		"inject.perf",
		"us",
		"shop;main;do_nanosleep_[k];__schedule_[k] 2000000",
		"shop;main;io_schedule_[k];__schedule_[k] 5000",
	],
	["context-switches.perf", "us", "shop;main;__schedule_[k] 500000"],
	["srcline.perf", "ns", "shop;main;work 1000"],
	[
		"inlined-methods.perf",
		"ns",
		"java;shop.Main.run_[j];shop.Cart.total_[j];shop.Item.price_[i] 1000",
	],
	["xdp.perf", "ns", "swapper;net_rx_action_[k];do_xdp_generic_[k];bpf:my_firewall_[k] 1000"],
	["exponent.folded", undefined, "a;b 0.00001", "a;c 2500", "a;d 4"],
	["small.speedscope.json", "us", "main;save 9"],
	["old-flamegraph.svg", undefined, "main 9"],
]) {
	test(`${name} is read, with its unit`, () => {
		const read = new Folded(
			run(["render", "--strict", "--format", "recording", file(name)]).stdout,
		);
		assert.deepEqual(
			read.text.split("\n").filter((line) => /^[^#]/.test(line)),
			lines,
		);
		assert.equal(read.recording?.unit, unit);
	});
}

test("bpftrace's source lines are no part of a name", () => {
	const name = file("bpftrace-source-lines.txt");
	assert.match(asFolded(name), /^app;start_thread;work;pthread_mutex_lock;\w+;futex_wait_\[i\];/);
	assert.equal(findingsOf(name).reasons.lock.stall_total, 5000000);
});

test("a bracket that closes before bpftrace's key opens is no end of it", () => {
	const entry = "@us[\n\tfsync+1\n\tmain+2\n, app]: 5\n";
	const input = scratch("brackets.txt", `${entry}@]:x[\n${entry}`);
	assert.equal(new Folded(asFolded("--input", "bpftrace", input)).sum(), 10);
});

test("bpftrace's JSON is read however it is laid out", () => {
	const map = JSON.parse(fs.readFileSync(file("bpftrace.json"), "utf8"));
	const objects = [{ type: "attached_probes", data: { probes: 1 } }, map];
	for (const indent of [0, 2])
		assert.equal(
			readStrictly(objects.map((object) => JSON.stringify(object, null, indent)).join("\n")),
			asFolded(file("bpftrace.json")),
		);
});

test("what we cannot read is refused by its name", () => {
	for (const [name, message] of [
		["dtrace.txt", /DTrace/],
		["report.json", /this is JSON, but/],
		["array.trace.json", /Chrome trace of another tool/],
		["other-tool.html", /HTML page of another tool/],
	])
		assertRefused(attempt(["render", file(name)]), 1, message);
	for (const [input, message] of [
		["PID   COMM   READS\n7     cat    12\n8     dd     40\n", /no format that we know/],
		["Reads slower than 1 ms:\n\nIt took 3\nand then it stopped.\n", /no format that we know/],
		["\u00a0 read\n\u00a0 main\n\u00a0 app\n\u00a0\u00a05\n", /no-break spaces/],
		["app-7 [002] d... 88.478331: kmalloc: size 8\n\n => f\n => g\n", /no format that/],
		["# callgrind format\nevents: Ir\nfn=main\n16 20\n", /Callgrind/],
		['{"traceEvents":[{"ph":"B","ts":0,"name":"a"},{"ph":"E","ts":1}]}', /Chrome trace/],
		["@h[\n    schedule+1\n]:\n[8, 16)   4 |@@@@|\n", /histograms/],
		['<?xml version="1.0"?><report/>', /XML, but not an SVG/],
	])
		assertRefused(attempt(["render"], { input }), 1, message);
});

test("prompts and messages around a pasted capture are never frames", () => {
	const prompts = ["$ ", "root@db1:~# ", "[me@db1 src]$ ", "(venv) me@mac ~ % ", "# "];
	for (const name of ["bcc-profile.txt", "bpftrace-stats.txt", "misc.perf", "seconds.folded"]) {
		const text = fs.readFileSync(file(name), "utf8");
		const expected = readStrictly(text);
		for (const prompt of prompts) {
			const input = `${prompt}sudo tracer -p 700\n^C${text}\n${prompt}\n`;
			const { stdout } = run(["render", "--format", "folded"], { input });
			assert.equal(stdout, expected, `${name} after ${prompt}`);
		}
	}
});

test("folded lines after bcc's banner are read as folded", () => {
	const input =
		"Tracing off-CPU time (us) of PID 7 by user + kernel stack for 5 secs.\n^Ca;b 3\n";
	assert.equal(run(["render", "--format", "folded"], { input }).stdout, "a;b 3\n");
});

test("bcc's text without its banner has a unit only if its stacks tell", () => {
	const stack = (leaf) => `    ${leaf}\n    main\n    -   calc (7)\n        200\n`;
	assert.equal(recordingOf(stack("schedule")).recording.unit, "us");
	const { recording } = recordingOf(stack("crunch"));
	assert.equal(recording.unit, undefined);
	assert.match(recording.warnings[0], /microseconds or samples/);
});

test("perf's optional fields are no part of a thread's name", () => {
	for (const header of [
		"my app 7/8 [001] K  2024-05-01 12:00:00.123456 50.000001: 1 cycles:",
		"my app [001] 50.000001: cycles:",
		"my app 8 1",
	])
		assert.equal(readStrictly(`${header}\n\t401100 work (/a)\n`), "my app;work 1\n", header);
});

test("flamegraph.pl's rounded counts and its diffs are not read back in silence", () => {
	const drawn = (name) => succeed("perl", [FLAMEGRAPH_PL, file(name)]).stdout;
	const seconds = recordingOf(drawn("seconds.folded"));
	assertNear(seconds.share(/save/), 0.4 / 3.35, 0.001);
	assert.match(seconds.recording.warnings[0], /counts are rounded/);
	assert.match(recordingOf(drawn("two-counts.folded")).recording.warnings[0], /is a diff/);
});

test("our speedscope files are read back, and so are the events of others", () => {
	const recording = data("versions/1/recording.folded");
	const exported = scratch("ours.speedscope.json");
	run(["render", recording, "-o", exported]);
	assert.equal(asFolded(exported), asFolded(recording));

	const events = [
		["O", 0, 0],
		["O", 1, 0.1],
		["C", 1, 0.3],
		["C", 0, 1],
	].map(([type, frame, at]) => ({ type, frame, at }));
	const thread = (name) => ({ type: "evented", name, unit: "milliseconds", events });
	const shared = { frames: [{ name: "a" }, { name: "b" }] };
	assert.equal(
		readStrictly(JSON.stringify({ shared, profiles: [thread("x"), thread("y")] })),
		"x;a 0.8\nx;a;b 0.2\ny;a 0.8\ny;a;b 0.2\n",
	);
});
