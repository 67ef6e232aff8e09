// A folder of intervals: its rows, those that stand out, and choosing among them by time.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import Ajv from "ajv";

import {
	assertRefused,
	attempt,
	BINARY,
	data,
	findingsOf,
	run,
	scratch,
	stackKey,
	succeed,
} from "../support/product.js";
import { changingLoad, DISK, folderOf, interval, LOCK, MS, S, withLockWait } from "./intervals.js";

const START = "2026-12-25T14:00:00Z";
const oneBad = (bad, stack) => (i) =>
	i === bad ? withLockWait(changingLoad(i), 3 * S, stack) : changingLoad(i);
const HOUR = folderOf(START, 60, oneBad(23));
const filesOf = (folder) => fs.readdirSync(folder).map((name) => `${folder}/${name}`);
const joined = (folder) =>
	filesOf(folder)
		.map((file) => fs.readFileSync(file, "utf8"))
		.join("");
const reportAs = (format, ...args) => run(["report", "--format", format, ...args]).stdout;
const clock = (ns) => new Date(Math.round(ns / MS)).toISOString().slice(11, 19);
const standingOut = ({ intervals }) =>
	intervals.filter((row) => row.stands_out).map((row) => clock(row.start_ns));
const outliersOf = (count, optionsOf) => findingsOf(folderOf(START, count, optionsOf)).outliers;

test("one lock wait among millions of requests is named, with its time, at the top of each format", () => {
	const report = findingsOf(HOUR);
	assert.ok(report.requests.count > 2e6);
	assert.deepEqual(standingOut(report), ["14:23:00"]);
	assert.equal(report.outliers.length, 1);
	assert.match(
		report.outliers[0].sentence,
		/^The interval from 14:23:00 to 14:24:00 UTC stands out, with 3.00 s spent waiting for a lock in post_ledger → pthread_mutex_lock\. The slowest request arrived at 14:23:27.250 UTC and took 3.00 s;.* --from 14:23:00 --to 14:24:00 /,
	);
	const top = /14:23:00 to 14:24:00 UTC stands out.*post_ledger.*14:23:27\.250/s;
	const html = reportAs("html", HOUR);
	assert.match(/<header>.*<\/header>/s.exec(html)[0], top);
	assert.equal(/id="intervals".*?<\/section>/s.exec(html)[0].match(/scope="row"/g).length, 60);
	for (const format of ["md", "text"]) {
		const text = reportAs(format, HOUR);
		assert.match(text.slice(0, 800), top);
		assert.equal(text.match(/^[| ] 14:\d\d:00 .*waiting/gm).length, 60);
		assert.match(text, /^[| ] 14:23:00 .* 3\.00 s .*Stands out: waiting for a lock in/m);
	}
});

test("a row has the figures of its file's own report, and the rows add up to the whole", () => {
	const { intervals, requests } = findingsOf(HOUR);
	for (const i of [0, 11, 23]) {
		const own = findingsOf(filesOf(HOUR)[i]);
		for (const key of ["count", "mean_ns", "p99_ns"])
			assert.equal(intervals[i].requests[key], own.requests[key]);
		assert.equal(intervals[i].stall_ns, own.stall_total * 1000);
		assert.equal(own.intervals, undefined);
	}
	assert.equal(
		intervals.reduce((sum, row) => sum + row.requests.count, 0),
		requests.count,
	);
});

test("joined files, their sum and their report give the same rows as the folder, in any order", () => {
	const { intervals, outliers } = findingsOf(HOUR);
	const inputs = [
		[scratch("joined.folded", joined(HOUR))],
		[scratch("sum.folded", run(["render", "--format", "recording", HOUR]).stdout)],
		[scratch("hour.html", reportAs("html", HOUR))],
		filesOf(HOUR).reverse(),
	];
	for (const input of inputs) {
		const report = findingsOf(...input);
		assert.deepEqual([report.intervals, report.outliers], [intervals, outliers]);
	}
});

test("nothing stands out for a changing load, a quiet night, or a slow request that is routine", () => {
	const busy = { latencies: [[300 * MS, 200]], waits: { [DISK]: [[290 * MS, 200]] } };
	const cases = {
		load: changingLoad,
		night: (i) => (i < 45 ? { latencies: [] } : busy),
		routine: (i) => (i % 9 ? changingLoad(i) : withLockWait(changingLoad(i), 250 * MS)),
		"usual for its requests": (i) => (i === 7 ? withLockWait(busy, 150 * MS) : busy),
	};
	for (const [name, optionsOf] of Object.entries(cases)) {
		const report = findingsOf(folderOf(START, 60, optionsOf));
		assert.deepEqual([report.outliers, standingOut(report)], [[], []], name);
	}
	assert.match(reportAs("text", folderOf(START, 5, changingLoad)), /None stands out/);
});

test("a wait far beyond the routine stands out, and one that comes back is counted", () => {
	const [beyond] = outliersOf(60, (i) =>
		i % 9 ? changingLoad(i) : withLockWait(changingLoad(i), i === 27 ? 3 * S : 250 * MS),
	);
	assert.deepEqual([clock(beyond.start_ns), beyond.repeats], ["14:27:00", 0]);
	const [again] = outliersOf(60, (i) =>
		i % 20 ? changingLoad(i) : withLockWait(changingLoad(i), 3 * S + i * MS),
	);
	assert.deepEqual([clock(again.start_ns), again.repeats], ["14:40:00", 2]);
});

test("slow minutes, a slow request without a wait, and errors each stand out beside the lock", () => {
	const outliers = outliersOf(60, (i) => {
		if (i >= 40 && i < 50)
			return { latencies: [[40 * MS, 5000]], waits: { [DISK]: [[38 * MS, 5000]] } };
		if (i === 5)
			return {
				latencies: [
					[MS, 5000],
					[2 * S, 1],
				],
			};
		if (i === 55) return { served: { errors: 300 } };
		return oneBad(23)(i);
	});
	assert.deepEqual(
		outliers.map((each) => [each.kind, clock(each.start_ns), each.intervals]),
		[
			["long-wait", "14:23:00", 1],
			["slow-request", "14:05:00", 1],
			["failures", "14:55:00", 1],
			["latency", "14:40:00", 10],
		],
	);
	assert.match(
		outliers[3].sentence,
		/the disk in save_order.* 50,000 requests took 40.0 ms on average/,
	);
});

test("a wait that the edge of an interval cuts is one outlier, with all of its time", () => {
	for (const firstNs of [30 * MS, 1.2 * S, 2.97 * S]) {
		const restNs = 3 * S - firstNs;
		const outliers = outliersOf(10, (i) => {
			if (i === 4)
				return { waits: { [LOCK]: [[firstNs, 1]] }, served: { open: 1, open_ns: firstNs } };
			if (i !== 5) return {};
			const slow = { atMs: -firstNs / MS, ns: 3 * S, stack: LOCK, waitNs: restNs };
			return {
				latencies: [
					[MS, 1000],
					[3 * S, 1],
				],
				waits: { [LOCK]: [[restNs, 1]] },
				slow,
			};
		});
		assert.deepEqual(
			outliers.map((each) => [clock(each.start_ns), each.intervals, each.cause_ns]),
			[["14:04:00", 2, 3 * S]],
		);
	}
});

test("each machine is compared with itself, and a restart makes no new one", () => {
	const slow = { id: "b", latencies: [[300 * MS, 200]], waits: { [DISK]: [[290 * MS, 200]] } };
	const restarted = (i) => ({
		...oneBad(9)(i),
		facts: { target: `shop (PID ${i < 9 ? 10 : 20})` },
	});
	const { outliers, intervals } = findingsOf(
		...["--label", "quick", folderOf(START, 10, restarted)],
		...["--label", "slow", folderOf(START, 4, () => slow)],
	);
	assert.equal(intervals.length, 14);
	assert.deepEqual(
		outliers.map(({ source }) => source),
		["quick shop"],
	);
});

test("past 100 files, rows are summed and say so, and the bad interval keeps its own", () => {
	const folder = folderOf(START, 330, oneBad(217));
	const report = findingsOf(folder);
	assert.equal(report.intervals.length, 330);
	assert.deepEqual(standingOut(report), ["17:37:00"]);
	assert.deepEqual(report.intervals.slice(0, 20), findingsOf(HOUR).intervals.slice(0, 20));
	const text = reportAs("text", folder);
	assert.match(text, /arrived at\s17:37:27\.250/);
	assert.match(text, /A row sums up to 4 of them/);
	assert.match(text, /^ {2}17:37:00 +1 .*Stands out/m);
	const rows = [...text.matchAll(/^ {2}\d\d:\d\d:00 +(\d) +([\d,]+) /gm)];
	assert.equal(
		rows.reduce((sum, row) => sum + Number(row[2].replaceAll(",", "")), 0),
		report.requests.count,
	);
});

test("10,000 recordings with gaps give a report, with the true times and length", () => {
	const folder = folderOf(START, 10000, oneBad(7777), 110);
	const [html, md, json] = ["week.html", "week.md", "week.json"].map((name) => scratch(name));
	succeed(BINARY, ["report", folder, "-o", html, "-o", md, "-o", json]);
	const report = JSON.parse(fs.readFileSync(json));
	assert.equal(report.duration_ns, 10000 * 60 * S);
	assert.equal(findingsOf(html).duration_ns, report.duration_ns);
	assert.equal(report.intervals.length, 10000);
	assert.match(report.outliers[0].sentence, /2027-01-04 11:37:50 to 11:38:50 UTC.*post_ledger/);
	assert.ok(fs.statSync(md).size < 60000);
	assert.match(
		fs.readFileSync(md, "utf8"),
		/10,000 recordings · 2026-12-25 14:00:00 to 2027-01-07 07:32:30 UTC/,
	);
});

test("a file that is deleted while its folder is read is left out, with a warning", () => {
	const folder = folderOf(START, 4);
	const pipe = scratch("first.pipe");
	// The pipe is opened once the folder is listed, and ends once the file is gone.
	const script = `mkfifo "$1"; timeout 60 sh -c 'exec > "$1"; rm "$2"' sh "$1" "$2/000000.folded" &
		exec "$0" report --format json "$1" "$2"`;
	const { stdout, stderr } = succeed("sh", ["-c", script, BINARY, pipe, folder]);
	assert.match(stderr, /000000.folded was deleted before it could be read/);
	assert.equal(JSON.parse(stdout).intervals.length, 3);
});

test("names in the rows stay text, and paths are masked", () => {
	const stack = LOCK.replace("post_ledger", "<img src=x>|post (/home/alice/app.py)");
	const folder = folderOf(START, 5, oneBad(2, stack));
	assert.doesNotMatch(reportAs("html", folder), /<img src=x|alice/);
	assert.match(reportAs("md", folder), /^\| 14:02:00 .*`<img src=x>\\\|post/m);
});

test("the time of a cause that was sampled is marked as an estimate", () => {
	const [outlier] = outliersOf(5, (i) => ({ ...oneBad(2)(i), estimated: true }));
	assert.match(outlier.sentence, /with ≈3.02 s spent.* The longest of those waits took 3.00 s/);
});

test("a sum that hides a bad interval is not called healthy", () => {
	const answerWith = (slowNs) =>
		findingsOf(
			folderOf(START, 20, (i) => ({
				latencies: [
					[MS, 50000],
					[i === 3 ? slowNs : 2 * MS, 1],
				],
			})),
		).answer;
	assert.deepEqual([answerWith(3 * MS), answerWith(2 * S)], ["healthy", "unsure"]);
});

test("a filter applies to the rows", () => {
	const report = findingsOf(HOUR, "--reason", "disk");
	assert.deepEqual(report.outliers, []);
	assert.match(report.intervals[23].main_stall, /the disk/);
});

test("threads count once, and only the last interval's requests are still open", () => {
	const optionsOf = (count) => (i) => ({
		latencies: [[300 * MS, 800]],
		waits: { [DISK]: [[290 * MS, 800]] },
		served: i < count - 1 ? { open: 4, open_ns: 600 * MS } : {},
	});
	for (const count of [5, 130]) {
		const folder = folderOf(START, count, optionsOf(count));
		const { requests, findings } = findingsOf(folder);
		assert.deepEqual([requests.open, findings[0].threads], [0, 4]);
		assert.equal(findingsOf(folder, "--to", "14:03").requests.open, 4);
	}
	const sum = run(["render", "--format", "recording", folderOf(START, 5, optionsOf(5))]).stdout;
	assert.equal(findingsOf(scratch("open.folded", sum)).requests.open, 0);
	assert.equal(findingsOf(scratch("open.folded"), "--to", "14:03").requests.open, 4);
	assert.equal(findingsOf(folderOf(START, 5, optionsOf(5), 600)).requests.open, 16);
});

test("clients that hang through many intervals count once, with all of their time", () => {
	const hung = {
		latencies: [],
		waits: { [LOCK]: [[60 * S, 3]] },
		served: { open: 3, open_ns: 180 * S },
		facts: { work: { unserved_clients: 2 } },
	};
	const text = reportAs(
		"text",
		folderOf(START, 5, () => hung),
	);
	assert.match(text, /^3 clients got no answer/m);
	assert.match(text, /3 were still open at the end, after 300 s each/);
});

const chosen = (...args) => {
	const { start_ns, duration_ns, selection } = findingsOf(...args);
	return [clock(start_ns), duration_ns / S / 60, selection.kept];
};

test("a range chooses the intervals that it overlaps, and the output says so", () => {
	const long = folderOf(START, 130, changingLoad);
	for (const input of [HOUR, long, scratch("joined.folded", joined(HOUR))]) {
		assert.deepEqual(chosen(input, "--from", "14:03", "--to", "14:05"), ["14:03:00", 2, 2]);
		assert.deepEqual(chosen(input, "--from", "14:03:20", "--to", "14:05:00.5"), [
			"14:03:00",
			3,
			3,
		]);
		assert.deepEqual(chosen(input, "--from", "90", "--to", "3m"), ["14:01:00", 2, 2]);
		assert.deepEqual(chosen(input, "--from", "13:00", "--to", "2026-12-25 14:01 UTC"), [
			"14:00:00",
			1,
			1,
		]);
	}
	assert.deepEqual(chosen(long, "--from", "14:10"), ["14:10:00", 120, 120]);
	for (const format of ["text", "md", "html", "svg"])
		assert.match(
			reportAs(format, HOUR, "--from", "14:03:20", "--to", "14:05").replace(/\s+/g, " "),
			/the 2 of 60 recordings that overlap 14:03:20 to 14:05:00 UTC/,
		);
});

test("the options that an outlier gives choose it alone, from files or from a pipe", () => {
	const folder = folderOf("2026-12-25T14:00:00.350Z", 6, oneBad(3));
	const options = /--from \S+ --to \S+/
		.exec(findingsOf(folder).outliers[0].sentence)[0]
		.split(" ");
	const own = findingsOf(filesOf(folder)[3]);
	const piped = run(["report", "--format", "json", ...options], { input: joined(folder) });
	for (const { selection, ...report } of [
		findingsOf(folder, ...options),
		JSON.parse(piped.stdout),
	]) {
		assert.deepEqual([selection.kept, selection.recordings], [1, 6]);
		assert.deepEqual(report, own);
	}
	assert.equal(findingsOf(folder, ...options, "--slower-than", "1s").requests.count, 1);
});

test("a range may pass midnight, and needs a date only where it comes twice", () => {
	const night = folderOf("2026-12-25T23:50:00Z", 20);
	assert.deepEqual(chosen(night, "--from", "23:58", "--to", "00:03"), ["23:58:00", 5, 5]);
	assert.deepEqual(chosen(night, "--from", "0:05"), ["00:05:00", 5, 5]);
	const days = folderOf(START, 30, () => ({ seconds: 3600 }), 3600);
	assert.deepEqual(chosen(days, "--from", "03:00", "--to", "04:00"), ["03:00:00", 60, 1]);
	for (const range of [
		["--from", "15:00"],
		["--to", "15:00"],
		["--from", "15:00", "--to", "16:00"],
	])
		assertRefused(
			attempt(["report", days, ...range]),
			2,
			/15:00:00 is ambiguous.*more than one day; add the date, as in --\w+ 2026-12-25T15:00:00/,
		);
	const dated = findingsOf(days, "--from", "2026-12-26T15:00", "--to", "16:00");
	assert.deepEqual(
		[dated.start_ns, dated.selection.kept],
		[Date.parse("2026-12-26T15:00Z") * MS, 1],
	);
});

test("in a diff, a time of day is that of each side's own day", () => {
	const sides = [HOUR, folderOf("2026-12-26T13:55:00Z", 20, changingLoad)];
	const diff = JSON.parse(
		run(["diff", "--format", "json", ...sides, "--from", "14:03", "--to", "14:06"]).stdout,
	);
	for (const side of [diff.before, diff.after])
		assert.deepEqual([clock(side.start_ns), side.selection.kept], ["14:03:00", 3]);
});

test("a time of day cuts a timeline as the same offset does", () => {
	const file = data("versions/1/timeline.html");
	const text = fs.readFileSync(file, "utf8");
	const start = BigInt(/"start_ns":(\d+)/.exec(text)[1]);
	const at = (seconds) => {
		const ns = start + BigInt(seconds * S);
		return `${clock(Number(ns - (ns % BigInt(S))))}.${String(ns % BigInt(S)).padStart(9, "0")}`;
	};
	const cut = findingsOf(file, "--from", at(5), "--to", at(12));
	assert.equal(cut.duration_ns, 7 * S);
	assert.deepEqual(cut, findingsOf(file, "--from", 5, "--to", 12));
	assertRefused(
		attempt(["report", file, "--from", at(5), "--slower-than", "1s"]),
		2,
		/either --slower-than/,
	);
});

test("a range that cannot be met says why", () => {
	const gap = folderOf(START, 9, (i) => (i > 2 && i < 6 ? null : {}));
	const merged = scratch(
		"merged.folded",
		run(["render", "--format", "recording", folderOf(START, 101)]).stdout,
	);
	for (const [input, range, status, message] of [
		[HOUR, ["--from", "25:00"], 2, /no such time of day/],
		[HOUR, ["--from", "2026-02-30"], 2, /no such date/],
		[HOUR, ["--from", "14:3"], 2, /such as 14:03/],
		[HOUR, ["--from", "2:03 pm"], 2, /in UTC and of 24 hours/],
		[HOUR, ["--from", "14:03+01:00"], 2, /in UTC/],
		[HOUR, ["--from", "14:30", "--to", "14:10"], 2, /swap them/],
		[
			HOUR,
			["--from", "16:03", "--to", "16:05"],
			1,
			/outside the input, which runs from 2026-12-25 14:00:00 to 15:00:00 UTC/,
		],
		[HOUR, ["--from", "16:03"], 1, /outside the input/],
		[HOUR, ["--from", "2h"], 1, /past the end/],
		[gap, ["--from", "14:04", "--to", "14:05"], 1, /in a gap between the recordings/],
		[merged, ["--from", "14:04"], 1, /no longer tells its recordings apart/],
		[filesOf(HOUR)[0], ["--from", "5"], 1, /record with --timeline/],
	])
		assertRefused(attempt(["report", input, ...range]), status, message);
});

test("the intervals follow the schema", () => {
	const validate = new Ajv({ strict: false }).compile(
		JSON.parse(fs.readFileSync(data("../../docs/findings.schema.json"))),
	);
	const report = findingsOf(HOUR, "--from", "14:20", "--to", "14:30");
	assert.equal(report.outliers.length, 1);
	assert.ok(validate(report), JSON.stringify(validate.errors));
	assert.equal(validate({ ...report, outliers: [{}] }), false);
});

test("a service with 24,000 peers gets a page that fits, and that keeps the busiest", () => {
	const stack = "shop;main;serve;call;recv;schedule_[k]";
	const peers = Array.from({ length: 24000 }, (_, i) => [
		`port ${i + 1}`,
		i === 12345 ? 30 * S : MS,
	]);
	const detail = (object) =>
		`# offcpu-flame/1 ${JSON.stringify({ id: `i${Date.parse(START)}`, service: "0000abcd", ...object })}\n`;
	const weight = peers.reduce((sum, [, ns]) => sum + ns / 1000, 0);
	const text = [
		interval(Date.parse(START), { latencies: [[60 * MS, 1000]] }),
		`${stack} ${weight}\n`,
		detail({
			type: "stack",
			key: stackKey(stack),
			weight,
			reason: "network",
			count: 24000,
			evidence: ["request", "server", "on-reply"],
			causes: peers.map((peer) => ["peer", ...peer]),
		}),
		...peers.map(([name, ns]) =>
			detail({
				type: "endpoint",
				role: "called",
				name,
				count: 1,
				total_ns: ns,
				longest_ns: ns,
				for_requests_ns: ns,
				histogram: [[ns, 1]],
			}),
		),
	];
	const page = scratch("peers.html");
	succeed(BINARY, ["report", scratch("peers.folded", text.join("")), "-o", page]);
	assert.ok(fs.statSync(page).size <= 5e6);
	assert.match(fs.readFileSync(page, "utf8"), /may leave out the peers with the least time/);
	const { findings, endpoints } = findingsOf(page);
	assert.match(findings[0].sentence, /port 12346/);
	assert.equal(endpoints.find(({ name }) => name === "port 12346").mean_ns, 30 * S);
});
