// The command line, and flamegraph.pl's options.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import {
	assertNear,
	assertRefused,
	attempt,
	framesOf,
	ROOT,
	run,
	scratch,
	succeed,
} from "../support/product.js";

const INPUT = "w-1;main;b;b;lock 30\nw-2;main;a;lock 10\nio;main;a 60\n";
const draw = (flags, input = INPUT, options = {}) =>
	run(["render", ...flags], { input, ...options }).stdout;
const framesWith = (flags, input) => framesOf(draw(flags, input));
const frameWith = (name, flags, input) =>
	framesWith(flags, input).find((frame) => frame.name === name);
const channels = ({ fill }) => [1, 3, 5].map((at) => parseInt(fill.slice(at, at + 2), 16));

test("a bad command line gets one line and status 2", () => {
	for (const [args, message] of [
		[["--frobnicate"], /unknown or ambiguous option --frobnicate/],
		[["-p"], /-p needs a value/],
		[["-p", "redis"], /bad value 'redis' for -p/],
		[["-p", 1, "-d", "soon"], /30, 0.5, 500ms or 2m/],
		[["-p", 1, "-d", 0], /above zero/],
		[["-p", 1, 30], /give a length with -d/],
		[["-p", 1, "-U", "-K"], /-U and -K/],
		[["-p", 1, "-m", 9, "-M", 8], /-m is above -M/],
		[["-p", 1, "--state", "Q"], /--state/],
		[["-p", 1, "--", "true"], /two kinds of target/],
		[["rendre"], /unknown command or argument 'rendre'/],
		[["render", "-p", 1], /unknown or ambiguous option -p/],
		[["render", "--format", "gif"], /choose from svg, html/],
		[["render", "--color", "plaid"], /no palette 'plaid'/],
		[["render", "--include", "("], /not a regular expression/],
		[["render", "--reason", "boredom"], /choose from other, lock/],
		[["render", "--width", "nan"], /give a number/],
		[["render", "--encoding", "klingon"], /no encoding/],
		[["diff", "one"], /give BEFORE and AFTER/],
		[["diff", "a", "b", "--fail-above", 10], /a time with its unit/],
		[["diff", "a", "b", "--raw", "--normalize"], /only one of/],
	]) {
		assertRefused(attempt(args), 2, message);
	}
});

test("without a target it prints usage, and --help and --version succeed", () => {
	assert.equal(attempt([]).status, 2);
	assert.match(attempt([]).stderr, /Usage:/);
	assert.match(run(["--version"]).stdout, /^offcpu-flame \d+\.\d+\.\d+\n$/);
	assert.match(run(["diff", "--help"]).stdout, /--fail-above/);
});

test("-h fits a screen, and names only options that its command has", () => {
	for (const command of [[], ["record"], ["render"], ["report"], ["diff"], ["top"]]) {
		const brief = run([...command, "-h"]).stdout;
		const lines = brief.trimEnd().split("\n");
		assert.ok(lines.length <= 23 && lines.every((line) => line.length <= 80), brief);
		const whole = run([...command, "--help"]).stdout;
		for (const [, option] of brief.matchAll(/^ {2}(-[\w-]+\w|-\w) /gm))
			assert.match(whole, new RegExp(` ${option}[ ,]`));
	}
});

test("the manual names every option", () => {
	const manual = succeed("find", [
		`${ROOT}docs`,
		"-name",
		"*.md",
		"-exec",
		"cat",
		"{}",
		"+",
	]).stdout;
	const help = ["record", "report", "diff", "top"]
		.map((name) => run([name, "--help"]).stdout)
		.join();
	for (const [, letter, name] of help.matchAll(/^ {2}(?:(-\w),| {3}) (--[\w-]+)/gm)) {
		assert.ok(manual.includes(`\`${letter ?? name}`), name);
	}
});

test("filters choose and reshape stacks", () => {
	for (const [flags, expected] of [
		[["--include", "^lo"], "w-1;main;b;b;lock 30\nw-2;main;a;lock 10\n"],
		[["--exclude", "b|io"], "w-2;main;a;lock 10\n"],
		[["--thread", "w", "--collapse-recursion"], "w-1;main;b;lock 30\nw-2;main;a;lock 10\n"],
		[["--thread", "w-2"], "w-2;main;a;lock 10\n"],
		[["--base", "a"], "a 60\na;lock 10\n"],
	]) {
		assert.equal(draw(["--format=folded", ...flags]), expected);
	}
});

test("layouts: flame, icicle, reversed and chart", () => {
	const firstRow = (flags, input) => {
		const frames = framesWith(flags, input);
		return frames
			.filter((frame) => Math.abs(frame.y - frames[0].y) === 16)
			.sort((a, b) => a.x - b.x)
			.map((frame) => frame.name);
	};
	assert.ok(frameWith("lock", []).y < frameWith("all", []).y);
	assert.ok(frameWith("lock", ["--inverted"]).y > frameWith("all", ["--inverted"]).y);
	assert.deepEqual(firstRow([]), ["io", "w-*"]);
	assert.deepEqual(firstRow(["--per-thread"]), ["io", "w-1", "w-2"]);
	assert.deepEqual(firstRow(["--reverse"]), ["a", "lock"]);
	assert.deepEqual(firstRow(["--reverse", "--per-thread"]), ["io", "w-1", "w-2"]);
	assert.deepEqual(firstRow(["--flamechart"], "z;a 1\nz;b 1\na 1\nz 1\n"), ["z", "a", "z"]);
	assert.match(draw(["--inverted"]), />Icicle Graph</);
});

test("sizes, units and scales mean what they do in flamegraph.pl", () => {
	assert.deepEqual(
		["width", "height"].map((size) => frameWith("all", ["--width=500", "--height=30"])[size]),
		[480, 29],
	);
	assert.equal(
		frameWith("io", ["--countname=bytes", "--factor=2.5"]).tooltip,
		"io (150 bytes, 60.00%)",
	);
	assert.equal(frameWith("io", ["--countname=ms"]).tooltip, "io (60.0 ms, 60.00%)");
	assert.equal(frameWith("all", ["--total=400"]).tooltip, "all (100 samples, 25.00%)");
	assertNear(frameWith("all", ["--total=400"]).width, 295, 0.01);
	assert.equal(frameWith("all", ["--total=4"]).width, 1180);
	for (const limit of ["35%", "400"])
		assert.equal(frameWith("b", ["--minwidth", limit]), undefined);
	assert.equal(frameWith("io", ["--fontwidth=4", "--fontsize=15", "--width=200"]).label, "");
	assert.match(
		draw(["--fonttype=Ver<dana", "--fontsize=9", "--subtitle=Sub"]),
		/>Sub<[^]*font-family="Ver&lt;dana" font-size="9"/,
	);
	assert.match(
		succeed("xmllint", ["--xpath", "//comment()", "-"], { input: draw(["--notes=a-->b"]) })
			.stdout,
		/a- ->b/,
	);
});

test("palettes colour by name, and --cp remembers", () => {
	const strongest = (name, palette, input) => {
		const values = channels(frameWith(name, [`--color=${palette}`], input));
		return "rgb"[values.indexOf(Math.max(...values))];
	};
	assert.deepEqual(
		["hot", "mem", "io"].map((palette) => strongest("io", palette)),
		["r", "g", "b"],
	);
	assert.deepEqual(
		["f", "java/io/File"].map((name) => strongest(name, "java", "f;java/io/File 1")),
		["r", "g"],
	);
	assert.notEqual(
		...framesWith(["--colors=chain"], "t;f;--;f 1")
			.filter((frame) => frame.name === "f")
			.map((frame) => frame.fill),
	);
	assert.equal(frameWith("-", [], "t;-;f 1").fill, "#c8c8c8");
	assert.match(draw(["--bgcolors=#102030"]), /stop-color="#102030"/);
	assert.equal(
		...["read_a_x", "read_b_x"].map((name) => frameWith(name, ["--hash"], `${name} 1`).fill),
	);
	assert.notEqual(draw(["--random"]), draw(["--random"]));

	const cwd = scratch("");
	fs.writeFileSync(`${cwd}/palette.map`, "io->rgb(1,2,3)\n");
	assert.equal(
		framesOf(draw(["--cp"], INPUT, { cwd })).find((frame) => frame.name === "io").fill,
		"#010203",
	);
	assert.match(fs.readFileSync(`${cwd}/palette.map`, "utf8"), /^io->rgb\(1,2,3\)\nlock->rgb/m);
});

test("--negate swaps the colours of a diff", () => {
	const [red, , blue] = channels(frameWith("a", [], "a 1 9"));
	const [negatedRed, , negatedBlue] = channels(frameWith("a", ["--negate"], "a 1 9"));
	assert.ok(red > blue && negatedBlue > negatedRed);
});

test("--nameattr adds links and attributes, but nothing that runs or loads", () => {
	const lines = [
		'io\thref=https://example.org/?a&b\ttitle=In <out>\tg_extra=data-x="1" onclick="alert(1)"',
		"a\thref=JavaScript:alert(1)",
		"b\thref= java\x01script:x",
		'lock\thref=docs/lock.html\ta_extra=style="x"',
	];
	const { stdout, stderr } = run(
		["render", "--nameattr", scratch("attributes", lines.join("\r\n"))],
		{ input: INPUT },
	);
	assert.match(
		stdout,
		/<a href="https:\/\/example.org\/\?a&amp;b" target="_top"><g data-x="1"><title>In &lt;out&gt;/,
	);
	assert.match(stdout, /<a href="docs\/lock.html" target="_top">/);
	assert.doesNotMatch(stdout, /alert\(1\)|script:x/);
	assert.equal(stderr.match(/was left out/g).length, 4);
});
