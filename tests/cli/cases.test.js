// Small inputs that other tools get wrong.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import {
	asFolded,
	assertRefused,
	attempt,
	data,
	findingsOf,
	framesOf,
	run,
	scratch,
	succeed,
} from "../support/product.js";

const file = (name) => data(`cases/${name}`);
const svgOf = (name, ...args) => run(["render", file(name), ...args]).stdout;
const tooltipsOf = (svg) => framesOf(svg).map((frame) => frame.tooltip);

for (const [name, lines, message = /^$/] of [
	["crlf.folded", ["app;a 3", "app;b 1"]],
	["bom.folded", ["app;a 3", "app;b 1"]],
	["utf16.folded", ["app;a 3", "app;b 1"]],
	["comment.folded", ["app;a 1"]],
	["latin1.folded", ["caf\\xe9;wait 5"]],
	["ctrl.folded", ["app;wait\\x1b[0m 5", "app;x\\x01y 3"]],
	["huge.folded", ["app;a 9007199254740993", "app;b 1"]],
	["number-in-name.folded", ["app;io 5", "app;worker\\x202 30", "app;worker\\x203 10"]],
	["bad-lines.folded", ["app;c 4"], /bad-lines.folded:1: '-3' is not a weight[^]*:2: 'twelve'/],
	["nostack.folded", ["[no stack] 40", "app;a 60"]],
	["numcomm.perf", ["[net 3];main;wait_job 1", "pool 2 io;main;wait_job 1"]],
	["cpp.perf", ["app;Ptr<T>::operator->;Slot<void (int)>::fire 1"]],
	["semi.perf", ["java;<[u8: 32] as Digest>::feed;shop.Cart.add_[j] 1"]],
	["nog.perf", ["app;wait_job 1"], /perf record -g/],
	["offcpu.perf", ["app;main;wait_job 2000000"], /left out cycles/],
	["named.bt", ["app;main;nap;do_nanosleep_[k];schedule_[k] 500"]],
	["two-counts.folded", ["app;a 10 30", "app;b 5 0"], /--input folded/],
]) {
	test(`${name} reads right, directly and through its picture`, () => {
		const { stdout, stderr } = run(["render", "--format", "folded", file(name)]);
		assert.equal(stdout, `${lines.join("\n")}\n`);
		assert.match(stderr, message);
		assert.equal(asFolded(scratch("case.svg", svgOf(name))), stdout);
	});
}

test("every case that can be drawn is well-formed XML", () => {
	for (const name of fs.readdirSync(file("")).filter((name) => !/^(empty|wrap)\./.test(name))) {
		succeed("xmllint", ["--noout", "-"], { input: svgOf(name) });
	}
});

test("no control character reaches a terminal, not even in a warning", () => {
	const { stdout, stderr } = run([
		"report",
		"--format",
		"text",
		file("ctrl.folded"),
		scratch("\x1b[2J.folded", "a \x1b[31m\n"),
	]);
	assert.ok([...(stdout + stderr)].every((character) => character >= " " || character === "\n"));
	assert.match(stderr, /\\x1b\[2J.folded:1: '\\x1b\[31m'/);
});

test("markup is shown as typed in every format", () => {
	const output = (format) =>
		run(["render", file("markup.folded"), "--title", "R&D <x>", "--format", format]);
	const viaXml = (input, ...flags) =>
		succeed("xmllint", [...flags, "--xpath", "string(/)", "-"], { input }).stdout;
	for (const text of [
		viaXml(output("svg").stdout),
		viaXml(output("html").stdout, "--html"),
		output("text").stdout,
		succeed("pdftotext", ["-", "-"], { input: output("pdf").bytes }).stdout,
	]) {
		for (const typed of ["R&D <x>", 'Q<A&B>::get"x"', "m<a[b[0]]>"])
			assert.ok(text.includes(typed), typed);
	}
	assert.equal(findingsOf(file("markup.folded")).findings[0].function, 'Q<A&B>::get"x"');
});

test("a wide label is cut between characters", () => {
	const frame = framesOf(svgOf("cjk.folded")).find(({ name }) => name.startsWith("待"));
	assert.match(frame.label, /^待+…$/);
	assert.ok(frame.label.length * 12 < frame.width);
});

test("fractions and huge weights are exact", () => {
	assert.deepEqual(tooltipsOf(svgOf("frac.folded")).slice(2).sort(), [
		"a (0.4 samples, 53.33%)",
		"b (0.35 samples, 46.67%)",
	]);
	assert.ok(
		tooltipsOf(svgOf("huge.folded")).includes("all (9,007,199,254,740,994 samples, 100.00%)"),
	);
});

test("overflow, nothing to draw and --strict fail with one line", () => {
	assertRefused(attempt(["render", file("wrap.folded")]), 1, /wrap.folded:2: .*overflows/);
	assertRefused(attempt(["render", file("empty.folded")]), 1, /nothing to draw/);
	assertRefused(
		attempt(["render", "--strict", file("bad-lines.folded")]),
		1,
		/bad-lines.folded:1:/,
	);
});

test("two counts are a diff, unless --input says otherwise", () => {
	assert.match(
		tooltipsOf(svgOf("two-counts.folded")).join("\n"),
		/^b \(0 samples, 0.00%; removed, was 5 samples/m,
	);
	assert.equal(asFolded("--input", "folded", file("two-counts.folded")), "app;a\\x2010 30\n");
});

test("a deep stack has a bounded height and exact totals", () => {
	const svg = svgOf("deep.folded");
	assert.ok(Number(/height="(\d+)"/.exec(svg)[1]) < 6000);
	assert.equal(asFolded(scratch("deep.svg", svg)), fs.readFileSync(file("deep.folded"), "utf8"));
	assert.ok(
		run(["render", "--format", "png", file("deep.folded")]).bytes.readUInt32BE(20) < 6000,
	);
});

test("pictures show a name's semicolons, also by way of a recording", () => {
	const recording = scratch(
		"semi.folded",
		run(["render", "--format", "recording", file("semi.perf")]).stdout,
	);
	const names = framesOf(run(["render", recording]).stdout).map((frame) => frame.name);
	assert.deepEqual(names, ["all", "java", "<[u8; 32] as Digest>::feed", "shop.Cart.add"]);
});

test("a stack that went away is drawn as removed", () => {
	const tooltips = tooltipsOf(run(["diff", file("gone.before"), file("gone.after")]).stdout).join(
		"\n",
	);
	assert.match(tooltips, /^fsync \(0 samples, 0.00%; removed, was 90 samples/m);
	assert.match(tooltips, /^all \(10 samples, 100.00%; -90%, was 100 samples/m);
});

test("a change below a frame counts in it, but not as its own", () => {
	const tooltips = tooltipsOf(run(["diff", file("parent.before"), file("parent.after")]).stdout);
	assert.ok(
		tooltips.includes("db (50 samples, 71.43%; +150%, was 20 samples; self +0 samples)"),
		tooltips.join("\n"),
	);
});
