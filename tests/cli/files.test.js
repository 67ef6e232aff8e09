// The files that we write: they read back whole, and in every later release.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import zlib from "node:zlib";

import { largeFolded } from "../support/inputs.js";
import {
	asFolded,
	assertRefused,
	attempt,
	data,
	findingsOf,
	Folded,
	randomSource,
	run,
	SANITIZED,
	scratch,
	succeed,
} from "../support/product.js";

const RECORDING = data("versions/1/recording.folded");
const recordingText = fs.readFileSync(RECORDING, "utf8");
const convert = (input, ...args) => run(["render", ...args], { input }).stdout;

for (const version of fs.readdirSync(data("versions"))) {
	test(`the files of format version ${version} open whole`, () => {
		const file = (name) => data(`versions/${version}/${name}`);
		for (const name of ["recording.folded", "picture.svg", "report.html"]) {
			assert.equal(
				run(["render", "--strict", "--format", "recording", file(name)]).stdout,
				fs.readFileSync(file("recording.folded"), "utf8"),
				name,
			);
		}
		assert.equal(asFolded(file("diff.svg")), fs.readFileSync(file("diff.folded"), "utf8"));
		assert.equal(
			findingsOf(file("cut.svg")).stall_total,
			findingsOf(file("recording.folded")).stall_total,
		);
	});
}

function shuffled(lines, random) {
	return lines
		.map((line) => [random(), line])
		.sort(([a], [b]) => a - b)
		.map(([, line]) => line);
}

function randomLines(random) {
	const names = [
		"a",
		"b 1",
		"#c",
		"é<&>",
		"d_[k]",
		"t1",
		"t2",
		"x\\y",
		"\x07",
		" e ",
		"]]>",
		"schedule",
		"poll",
		"日本",
	];
	return Array.from({ length: 1 + random(60) }, () => {
		const frames = Array.from({ length: random(6) }, () => names[random(names.length)]);
		return `${["t1", "t2", "\\x23t"][random(3)]};${[...frames, "z"].slice(0, 1 + random(7)).join(";")}x ${1 + random(1000)}${random(4) ? "" : ".25"}`;
	});
}

test("the order of the input changes no byte", () => {
	const random = randomSource(1);
	for (let round = 0; round < 24; round++) {
		const lines = round % 3 ? randomLines(random) : recordingText.trimEnd().split("\n");
		const flags = [
			[],
			["--reverse"],
			["--format=html"],
			["--format=json"],
			["--format=recording"],
			["--format=pdf"],
			["--format=png"],
			["--max-size=90k"],
		][round % 8];
		assert.equal(
			convert(shuffled(lines, random).join("\n"), ...flags),
			convert(lines.join("\n"), ...flags),
			`round ${round}`,
		);
	}
});

test("SVG and HTML read back without loss, and plain lines are sorted bytewise", () => {
	const random = randomSource(2);
	for (let round = 0; round < 20; round++) {
		const input = randomLines(random).join("\n");
		const folded = convert(input, "--format=folded");
		const flags = [
			[],
			["--reverse"],
			["--format=html"],
			["--flamechart"],
			["--encoding=ISO-8859-1"],
		][round % 5];
		assert.equal(
			convert(run(["render", ...flags], { input }).bytes, "--format=folded"),
			folded,
		);
		assert.equal(convert(folded, "--format=folded"), folded);
		succeed("sort", ["-c"], { input: folded, env: { LC_ALL: "C" } });
	}
});

function inclusiveWeights(folded) {
	const weights = new Map();
	for (const { text, weight } of folded.stacks) {
		for (let end = text.length; end > 0; end = text.lastIndexOf(";", end - 1))
			weights.set(text.slice(0, end), (weights.get(text.slice(0, end)) ?? 0) + weight);
	}
	return weights;
}

test("past --max-size, thin stacks merge, and every frame above the cut-off stays exact", () => {
	const input = largeFolded(5000);
	const svg = convert(input, "--max-size", "300k");
	const back = new Folded(convert(svg, "--format=recording"));
	const cutOff = back.details.find((detail) => detail.type === "cut-off").share;
	const [whole, left] = [inclusiveWeights(new Folded(input)), inclusiveWeights(back)];
	assert.ok(Buffer.byteLength(svg) <= 300000 && Buffer.byteLength(svg) > 150000);
	assert.ok(
		svg.includes(
			`>Cut-off: to fit --max-size, stacks under ${Number((cutOff * 100).toPrecision(3))}%`,
		),
	);
	assert.equal(back.sum(), new Folded(input).sum());
	const least = cutOff * back.sum();
	for (const [path, weight] of whole)
		if (weight >= least || left.has(path)) assert.equal(left.get(path), weight, path);
	assertRefused(
		attempt(["render", "--max-size", "5k"], { input }),
		1,
		/needs at least .* raise --max-size/,
	);
});

test("a file says so when it has no room for each thread's totals", () => {
	const thread = /^.*"tid":\d+,"type":"thread"}\n/m.exec(recordingText)[0];
	const crowd = Array.from({ length: 3000 }, (_, i) =>
		thread.replace(/"tid":\d+/, `"tid":${1e6 + i}`),
	);
	const input = recordingText + crowd.join("");
	const [whole, small] = [convert(input), convert(input, "--max-size", "300k")];
	assert.doesNotMatch(whole, /leaves out each thread/);
	assert.match(small, /leaves out each thread/);
	assert.equal(convert(small, "--format=folded"), convert(whole, "--format=folded"));
});

test("a reversed graph is cut at the root end, so its leaves stay exact", () => {
	const input = largeFolded(300).replace(/ (?=\d+$)/gm, ";leaf ");
	const back = new Folded(
		convert(convert(input, "--reverse", "--max-size", "120k"), "--format=folded"),
	);
	assert.equal(back.sum(/;leaf$/), new Folded(input).sum());
	assert.ok(back.sum(/^\[truncated\];/) > 0);
});

test("a reversed graph with wakers keeps the waiter's leaves, and loses the waker first", () => {
	const input = largeFolded(300).replace(/ (?=\d+$)/gm, ";leaf;--;wake;waker ");
	const back = new Folded(
		convert(convert(input, "--reverse", "--max-size", "120k"), "--format=folded"),
	);
	assert.equal(back.sum(/;leaf(;--|$)/), new Folded(input).sum());
	assert.ok(back.sum(/^\[truncated\];/) > 0);
	assert.equal(back.sum(/^\[truncated\];.*;--/), 0);
});

test("cat, sort and grep leave a recording that reads right", () => {
	const original = findingsOf(RECORDING);
	const [first] = original.findings;
	const later = recordingText
		.replace(/"id":"\w+"/g, '"id":"later"')
		.replace(/"start_ns":\d+/, '"start_ns":1');
	const twice = findingsOf(scratch("twice.folded", recordingText + recordingText));
	assert.deepEqual(
		[twice.total, twice.duration_ns, twice.findings[0].count],
		[2 * original.total, original.duration_ns, 2 * first.count],
	);
	assert.equal(
		findingsOf(scratch("two.folded", recordingText + later)).duration_ns,
		2 * original.duration_ns,
	);

	const without = findingsOf(
		scratch("without.folded", succeed("grep", ["-v", first.function, RECORDING]).stdout),
	);
	assert.ok(without.findings.every((finding) => finding.function !== first.function));
	const plain = findingsOf(
		scratch("plain.folded", succeed("grep", [first.function, RECORDING]).stdout),
	);
	assert.deepEqual([plain.unit_is_guess, plain.findings[0].count], [true, undefined]);
});

test("details of unknown types and metrics are kept", () => {
	const extras = [
		'{"id":"x","type":"weather","wind":[1,2]}',
		'{"id":"x","key":"0123456789abcdef","metric":"bytes","type":"stack"}',
	];
	const input = `a;b 1\n${extras.map((extra) => `# offcpu-flame/1 ${extra}\n`).join("")}`;
	assert.deepEqual(
		convert(convert(input), "--format=recording").split("\n").sort(),
		input.split("\n").sort(),
	);
});

test("-o picks each format by its extension", () => {
	const starts = {
		svg: /^<\?xml/,
		html: /^<!DOCTYPE html/,
		png: /^.PNG/,
		pdf: /^%PDF/,
		md: /^## /,
		txt: /^What/,
		json: /^\{/,
		folded: /offcpu-flame\/1/,
	};
	const outputs = [...Object.keys(starts), "folded.gz"].flatMap((extension) => [
		"-o",
		scratch(`out.${extension}`),
	]);
	assert.equal(run(["render", RECORDING, ...outputs]).stdout, "");
	for (const [extension, start] of Object.entries(starts))
		assert.match(fs.readFileSync(scratch(`out.${extension}`), "latin1"), start);
	assert.equal(String(zlib.gunzipSync(fs.readFileSync(scratch("out.folded.gz")))), recordingText);

	run(["render", RECORDING, "-f", "-o", scratch("out.folded")]);
	assert.equal(fs.readFileSync(scratch("out.folded"), "utf8"), asFolded(RECORDING));
	assertRefused(attempt(["render", RECORDING, "-o", scratch("out.xyz")]), 2, /add --format/);
	assert.equal(run(["render", RECORDING, "-o", scratch("out.xyz"), "--format", "md"]).stdout, "");
	assert.match(fs.readFileSync(scratch("out.xyz"), "utf8"), starts.md);
});

test("a failure leaves the old file alone, and a full disk is reported", () => {
	const old = scratch("old.svg", "old");
	assert.equal(attempt(["render", data("cases/wrap.folded"), "-o", old]).status, 1);
	assert.equal(fs.readFileSync(old, "utf8"), "old");
	assertRefused(
		attempt(["render", RECORDING, "-o", "/dev/full", "--format", "svg"]),
		1,
		/No space left/,
	);
});

test("on a terminal, the graph goes to a new file and a summary is printed", () => {
	const folder = scratch("terminal");
	const tmux = (...args) =>
		succeed("tmux", ["-S", scratch("tmux.socket"), "-f", "/dev/null", ...args], { cwd: folder })
			.stdout;
	fs.mkdirSync(folder);
	tmux(
		"new-session",
		"-d",
		"-x",
		120,
		"-y",
		100,
		`${SANITIZED} render ${RECORDING}; tmux wait-for -S drawn; sleep 60`,
	);
	tmux("wait-for", "drawn");
	const screen = tmux("capture-pane", "-p");
	tmux("kill-server");
	const [name] = fs.readdirSync(folder);
	assert.match(screen, /Threads stalled for/);
	assert.ok(screen.includes(`Wrote ${name}`) && name.endsWith(".svg"), screen);
});

test("a name that no page of that size can hold is refused, with the size that would do", () => {
	const input = scratch("long-name.folded", `t;${"a".repeat(2e6)};fsync 5\n`);
	const result = attempt(["report", input, "--max-size", "500k"]);
	assertRefused(result, 1, /needs at least [\d,]+ bytes; raise --max-size/);
});
