// What is missing is said in every output, and an interruption or a special file does no harm.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import zlib from "node:zlib";

import { Background } from "../support/processes.js";
import {
	assertRefused,
	attempt,
	BINARY,
	data,
	findingsOf,
	ROOT,
	run,
	scratch,
	succeed,
} from "../support/product.js";

const RECORDING = data("versions/1/recording.folded");
const detail = (object) => `# offcpu-flame/1 ${JSON.stringify(object)}\n`;
const recording = (facts) =>
	detail({
		type: "recording",
		id: "a",
		metric: "off-cpu",
		unit: "us",
		start_ns: 1,
		duration_ns: 1e9,
		...facts,
	});
const caveatsOf = (...args) => findingsOf(...args).caveats.join(" ");

test("a loss and a warning reach every output", () => {
	const input = fs
		.readFileSync(data("versions/1/timeline.folded"), "utf8")
		.replace('"threads_untraced":0', '"threads_untraced":7')
		.replace('"type":"recording"', '"type":"recording","warnings":["unwinding-gave-up"]');
	const endings = "svg html md txt json pb.gz speedscope.json trace.json otf2".split(" ");
	run(["render", ...endings.flatMap((ending) => ["-o", scratch(`lossy.${ending}`)])], { input });
	for (const ending of endings) {
		const bytes = fs.readFileSync(scratch(`lossy.${ending}`));
		const text = String(ending === "pb.gz" ? zlib.gunzipSync(bytes) : bytes).replace(
			/\s+/g,
			" ",
		);
		assert.match(text, /7 threads could not be traced/, ending);
		assert.match(text, /Warning: [^ ]*unwinding-gave-up/, ending);
	}
});

test("lines that could not be read are still mentioned after a round trip", () => {
	const picture = scratch("skipped.svg", run(["render", data("cases/bad-lines.folded")]).stdout);
	assert.match(caveatsOf(picture), /2 lines of the input could not be read/);
});

test("the share of complete stacks is of all the time", () => {
	const stacks = { complete_ns: 17e7, not_sampled_ns: 83e7 };
	const file = scratch(
		"flood.folded",
		`t;f 170000\nt;[not sampled] 830000\n${recording({ stacks })}`,
	);
	assert.match(caveatsOf(file), /complete for 17% of the time/);
});

test("a recording that is given twice gets a warning", () => {
	assert.match(caveatsOf(RECORDING, RECORDING), /given twice/);
	assert.doesNotMatch(caveatsOf(RECORDING), /given twice/);
});

test("a filtered report says so, and so does the recording that it leaves", () => {
	const filtered = run(["render", RECORDING, "--reason", "lock", "--format", "recording"]).stdout;
	const report = run(["report", "--format", "md"], { input: filtered }).stdout;
	assert.match(report.split("\n").slice(0, 3).join(" "), /--reason lock/);
	assert.match(report, /only the stacks that are left after `--reason lock`/);
});

test("a thread that is in five intervals is one thread", () => {
	const interval = (number) =>
		`t;f 5\n${recording({ id: `i${number}`, start_ns: number * 1e9, threads: 2 })}` +
		[1, 1 + number]
			.map((tid) => detail({ type: "thread", id: `i${number}`, pid: 1, tid }))
			.join("");
	const input = [1, 2, 3, 4, 5].map(interval).join("");
	assert.match(run(["report", "--format", "md"], { input }).stdout, /· 6 threads ·/);
});

test("a special file that we come upon is refused at once", () => {
	const cwd = scratch("special");
	fs.mkdirSync(cwd);
	succeed("mkfifo", ["palette.map", "a.folded"], { cwd });
	assertRefused(
		attempt(["render", RECORDING, "--cp"], { cwd }),
		1,
		/palette.map: it is no regular file/,
	);
	assertRefused(attempt(["render", cwd]), 1, /a.folded: it is no regular file/);
	fs.rmSync(`${cwd}/palette.map`);
	fs.symlinkSync("/dev/zero", `${cwd}/palette.map`);
	assertRefused(attempt(["render", RECORDING, "--cp"], { cwd }), 1, /palette.map/);
});

test("a lack of descriptors is named as the cause", () => {
	const outputs = Array.from({ length: 12 }, (_, index) => `-o ${scratch(`${index}.md`)}`).join(
		" ",
	);
	const script = `ulimit -n 12; "$0" render "$1" ${outputs} 2>&1; true`;
	assert.match(
		succeed("sh", ["-c", script, BINARY, RECORDING]).stdout,
		/Too many open files.*ulimit -n/,
	);
});

const catchesInterrupt = (pid) =>
	/SigCgt:.*[2367abef]$/m.test(fs.readFileSync(`/proc/${pid}/status`, "utf8"));

test("after Ctrl-C, what the producer goes on to print is drawn", async () => {
	const render = new Background(BINARY, ["render", "--format", "folded"]);
	render.child.stdin.write("a;b 1\n");
	while (!catchesInterrupt(render.pid)) await sleep(10);
	render.child.kill("SIGINT");
	await render.says(/Ctrl-C again/);
	render.child.stdin.end("a;c 2\n");
	assert.equal(await render.ended, 0);
	assert.equal(render.stdout, "a;b 1\na;c 2\n");
});

test("an OTF2 trace that is interrupted leaves nothing", async () => {
	const folder = scratch("interrupted");
	const waits = (_, tid) =>
		detail({
			type: "waits",
			id: "a",
			key: "af63e94c860202a3",
			tid,
			rows: [[0, 1000, 0, 0, 0, 0, 0]],
		});
	const input = `t 20000\n${recording({ timeline: {} })}${Array.from({ length: 20000 }, waits).join("")}`;
	fs.mkdirSync(folder);
	const render = new Background(BINARY, [
		"render",
		scratch("threads.folded", input),
		"-o",
		`${folder}/t.otf2`,
	]);
	while (!fs.readdirSync(folder).length && render.child.exitCode === null) await sleep(2);
	await render.stop("SIGINT");
	assert.equal(render.child.signalCode, "SIGINT");
	assert.deepEqual(fs.readdirSync(folder), []);
});

const SESSIONS = data("versions/1/0.1.0-d86f505/sessions.folded");

test("reports that cat has joined are summed, and anything else after one is refused", () => {
	const [first, second, picture, diff] = [
		["report", RECORDING],
		["report", SESSIONS],
		["render", SESSIONS],
		["diff", RECORDING, SESSIONS, "--format", "html"],
	].map((args) => run(args).stdout);
	const render = (input) => attempt(["render", "--format", "folded"], { input });

	assert.equal(render(first + second).stdout, run(["render", "-f", RECORDING, SESSIONS]).stdout);
	assert.equal(render(`${first}<!-- saved by a browser -->\n`).stdout, render(first).stdout);
	for (const input of [
		first + picture,
		`${first}a;b 1\n`,
		first + diff,
		picture + picture,
		picture + first,
	])
		assertRefused(render(input), 1, /is followed by .*give each file as an argument/);
	for (const input of [
		first + second.slice(0, second.indexOf("application/json")),
		first.replace("</html>", "") + second,
	])
		assertRefused(render(input), 1, /copy (it|the file) again/);
});

test("a recording that is cut anywhere among its details says so, and is never healthy", () => {
	const whole = zlib.gunzipSync(
		fs.readFileSync(`${ROOT}tests/incidents/recordings/redis-healthy.folded.gz`),
	);
	const lines = String(whole).split(/(?<=\n)/);
	const report = (count) =>
		run(["report", "--format", "json"], { input: lines.slice(0, count).join("") });

	for (
		let count = lines.findIndex((line) => line[0] === "#") + 1;
		count < lines.length;
		count += 3
	) {
		const { stdout, stderr } = report(count);
		assert.match(stderr, /details are missing, as when a file is cut short/);
		assert.match(JSON.parse(stdout).caveats.join(), /Details are missing/);
		assert.notEqual(JSON.parse(stdout).answer, "healthy");
	}
	assert.deepEqual(
		[report(lines.length).stderr, JSON.parse(report(lines.length).stdout).answer],
		["", "healthy"],
	);
});

test("a recording in windows is healthy only if they saw enough", () => {
	const whole = String(
		zlib.gunzipSync(
			fs.readFileSync(`${ROOT}tests/incidents/recordings/redis-healthy.folded.gz`),
		),
	);
	const reportWith = (gaps_ns, samples, exchanges) => {
		const windows = { budget_ppm: 1e4, active_ns: gaps_ns + 1e8, gaps_ns, samples, exchanges };
		const input = whole.replace(
			'"type":"recording"',
			`"type":"recording","windows":${JSON.stringify(windows)}`,
		);
		return JSON.parse(run(["report", "--format", "json"], { input }).stdout);
	};

	assert.equal(reportWith(2.5e9, 30, 5000).answer, "healthy");
	assert.equal(reportWith(0.2e9, 1, 3).answer, "healthy");
	for (const { answer, headline } of [reportWith(2.5e9, 5, 5000), reportWith(2.5e9, 30, 65)]) {
		assert.equal(answer, "unsure");
		assert.match(headline, /only sampled.*--budget off/);
	}
});
