// The gate on seeded, made-up recordings of a service, whose truth is known.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import {
	attempt,
	BINARY,
	data,
	execute,
	randomSource,
	scratch,
	stackKey,
} from "../support/product.js";

const MS = 1e6;
const SECONDS = 10;
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const detail = (object) => `# offcpu-flame/1 ${JSON.stringify(object)}\n`;
const histogram = (lengths) => lengths.map((ns) => [ns, 1]);

let made = 0;

function waitsOf(id, service, [name, lengths]) {
	const stack = `shop;main;serve;${name};nanosleep`;
	const weight = Math.round(sum(lengths) / 1000);
	const facts = {
		key: stackKey(stack),
		weight,
		count: lengths.length,
		reason: "sleep",
		state: "S",
	};
	const evidence = ["request", "requests-open", "server", "answers"];
	const byLatency = lengths.map((ns) => [2 ** Math.floor(Math.log2(ns)), ns, 1, ns]);
	return `${stack} ${weight}\n${detail({ type: "stack", id, service, ...facts, evidence, histogram: histogram(lengths), by_latency: byLatency })}`;
}

/** Each handler has its requests' lengths in nanoseconds, all of which it sleeps through. */
function service(handlers, { endpoint, ending, recording, port = 80, folder = "" } = {}) {
	const id = `run${made++}`;
	const serviceId = (0x10000000 + port).toString(16);
	const lengths = Object.values(handlers).flat();
	const text = [
		"shop;main;accept 1000000\n",
		...Object.entries(handlers).map((handler) => waitsOf(id, serviceId, handler)),
		detail({ type: "service", id, service: serviceId, program: "shop", workers: 4, ...ending }),
		detail({
			...{ type: "endpoint", id, service: serviceId, role: "served", name: `port ${port}` },
			...{
				count: lengths.length,
				total_ns: sum(lengths),
				longest_ns: Math.max(0, ...lengths),
			},
			...{ histogram: histogram(lengths), ...endpoint },
		}),
		detail({
			...{ type: "recording", id, metric: "off-cpu", unit: "us", evidence: "sockets" },
			...{
				start_ns: made * 1e12,
				duration_ns: SECONDS * 1e9,
				ended_by: "duration",
				...recording,
			},
		}),
	];
	return scratch(`${folder}${id}.folded`, text.join(""));
}

function runsOf(makeRuns) {
	const folder = `runs${made++}/`;
	fs.mkdirSync(scratch(folder));
	makeRuns(folder);
	return scratch(folder);
}

const steady = (count, ms) => Array(count).fill(ms * MS);
const varying = (random, count, ms) =>
	Array.from({ length: count }, () => Math.ceil(-ms * MS * Math.log(1 - random())));

function gate(before, after, { args = [], limit = "10%", runner = attempt } = {}) {
	const { status, stdout, stderr } = runner([
		"diff",
		before,
		after,
		"--format",
		"json",
		"--fail-above",
		limit,
		...args,
	]);
	assert.ok([0, 3, 4].includes(status), stderr);
	return { ...JSON.parse(stdout), status };
}

const quickly = { runner: (args) => execute(BINARY, args) };
const usual = (options) => service({ page: steady(500, 10) }, options);

test("more failures fail the gate, whatever the latency, and the comment's first line says so", () => {
	for (const [options, said] of [
		[{ endpoint: { errors: 500 } }, /500 of 500 requests got a server error/],
		[{ endpoint: { errors: 8 } }, /8 of 500 requests got a server error/],
		[
			{ endpoint: { unanswered: 20, unanswered_ns: 20 * MS } },
			/20 of 520 requests got no answer/,
		],
		[{ endpoint: { open: 1, open_ns: 5000 * MS } }, /1 of 501 requests got no answer/],
		[{ ending: { unserved_clients: 3 } }, /3 of 503 requests got no answer/],
		[
			{ ending: { exit_signal: 6, exit_after_ns: 1e10 } },
			/`shop` was ended by the signal SIGABRT/,
		],
		[{ ending: { exit_signal: 9, exit_after_ns: 1e10 } }, /SIGKILL/],
		[{ ending: { exit_status: 1, exit_after_ns: 1e9 } }, /exited with status 1/],
		[{ recording: { ended_by: "exit" } }, /exited during the recording/],
	]) {
		const broken = service({ page: steady(500, 2) }, options);
		for (const basis of [[], ["--per-second"]]) {
			const { status, stdout } = attempt([
				"diff",
				usual(),
				broken,
				"--fail-above",
				"10%",
				"--format",
				"md",
				...basis,
			]);
			assert.equal(status, 3, stdout);
			assert.match(stdout.split("\n")[0], /^\*\*The gate failed: /);
			assert.match(stdout.split("\n")[0], said);
		}
	}
});

test("failures that chance explains, or that both sides have, pass", () => {
	const killed = (seconds) => ({ ending: { exit_signal: 15, exit_after_ns: seconds * 1e9 } });
	const longPolls = { endpoint: { open: 20, open_ns: 20 * SECONDS * 1e9 } };
	for (const [before, after, status] of [
		[{}, { endpoint: { errors: 1 } }, 0],
		[{ endpoint: { errors: 40 } }, { endpoint: { errors: 52 } }, 0],
		[{}, { endpoint: { open: 8, open_ns: 40 * MS } }, 0],
		[{}, { endpoint: { unanswered: 16, left_last: 16, unanswered_ns: 80 * MS } }, 0],
		[longPolls, longPolls, 0],
		[killed(9.9), killed(9.5), 0],
		[killed(9.9), killed(2), 3],
		[{ endpoint: { errors: 500 } }, {}, 0],
		[{ endpoint: { errors: 500 } }, { endpoint: { errors: 500 } }, 4],
	]) {
		const result = gate(usual(before), usual(after));
		assert.equal(result.status, status, result.gate.sentence);
	}
});

test("a side without load cannot pass, on any basis", () => {
	for (const args of [[], ["--per-second"], ["--raw"], ["--normalize"], ["--ops", "1,1"]]) {
		assert.equal(gate(usual(), service({}), { args }).status, 4);
		assert.match(gate(service({}), usual(), { args }).gate.sentence, /BEFORE got no load/);
	}
});

test("neither cheap requests nor a slower handler hide one that got slower", () => {
	const site = (ms, checks) =>
		service({ search: steady(60, 200), cart: steady(60, ms), health: steady(checks, 0.1) });
	const { status, gate: verdict, findings } = gate(site(10, 500), site(15, 3000));

	assert.equal(status, 3);
	assert.match(verdict.sentence, /go through cart went from 10\.0 ms to 15\.0 ms/);
	assert.equal(findings[0].function, "cart");
	assert.equal(gate(site(10, 500), site(10, 3000)).status, 0);
});

test("a slow few fail the gate by a percentile, though the mean holds", () => {
	const withTail = service({ page: [...steady(1940, 9.3), ...steady(60, 35)] });
	const { status, gate: verdict } = gate(service({ page: steady(2000, 10) }), withTail);

	assert.equal(status, 3);
	assert.match(verdict.sentence, /the p99 of requests went from 10\.0 ms to 35\.0 ms/);
});

test("a cache that leaves a function its slowest requests is no regression", () => {
	const cached = service({ query: steady(30, 14), hit: steady(470, 1) });
	assert.equal(gate(service({ query: steady(500, 10) }), cached).status, 0);
});

test("a time is a limit on the latency", () => {
	const statusAt = (ms) =>
		gate(usual(), service({ page: steady(500, ms) }), { limit: "5ms" }).status;
	assert.deepEqual([statusAt(14), statusAt(16)], [0, 3]);
});

test("a service is the same one on another port in each run", () => {
	const side = (ms, firstPort) =>
		runsOf((folder) =>
			[0, 1, 2].map((run) =>
				service({ page: steady(100, ms) }, { folder, port: firstPort + run }),
			),
		);
	const { status, latencies, findings } = gate(side(10, 1000), side(13, 2000));

	assert.equal(status, 3);
	assert.deepEqual([latencies[0].before.count, latencies[0].after.count], [300, 300]);
	assert.deepEqual(
		findings.map((finding) => finding.status),
		["changed"],
	);
});

test("a change that every pair of runs shows is no noise, however much it varies", () => {
	const side = (means) =>
		runsOf((folder) => means.map((ms) => service({ page: steady(100, ms) }, { folder })));
	const { status, latencies } = gate(side([10, 11, 12]), side([13, 20, 200]));

	assert.equal(status, 3);
	assert.ok(latencies[0].interval[0] > 1);
	assert.notEqual(gate(side([10, 11, 12]), side([9, 20, 200])).status, 3);
});

test("a wait that moved is one change, and a wait that grew in many functions is one too", () => {
	const moved = gate(
		service({ load: steady(300, 10), save: steady(5, 10) }),
		service({ load: steady(5, 10), save: steady(300, 10) }),
	);
	const spread = (ms) =>
		service(
			Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`step_${i}`, steady(20, ms)])),
		);

	assert.equal(moved.status, 0);
	assert.deepEqual(
		moved.findings.map((finding) => [finding.function, finding.moved_from]),
		[["save", "load"]],
	);
	assert.match(moved.findings[0].sentence, /^Moved: /);
	assert.match(
		gate(spread(10), spread(15))
			.findings.map((each) => each.sentence)
			.join(),
		/^Grew: waiting in a sleep in 40 functions, from 10\.0 ms\/request to 15\.0 ms\/request \(\+50%\)\.$/,
	);
});

test("the same service seldom fails, and no interval goes below zero", () => {
	const random = randomSource(26);
	let alarms = 0;
	for (let round = 0; round < 80; round++) {
		const count = [60, 200, 1000][round % 3];
		const side = () =>
			service({ page: varying(random, count, 20), other: varying(random, count, 2) });
		const result = gate(side(), side(), quickly);

		alarms += result.status !== 0;
		for (const { interval } of result.latencies) assert.ok(interval[0] > 0);
		for (const { interval, before } of result.minor)
			assert.ok(before.weight * result.before.factor + interval[0] >= -1e-6);
	}
	// Half of what a 95% interval leaves out lies above it: two are expected.
	assert.ok(alarms <= 4, `${alarms} of 80`);
});

test("what it asks for when it cannot tell is enough to catch twice the latency", () => {
	const random = randomSource(4);
	const side = (count, ms, folder) => service({ page: varying(random, count, ms) }, { folder });
	let [asked, caught] = [0, 0];
	for (let round = 0; round < 30; round++) {
		const count = 3 + random(8);
		const { status, gate: verdict } = gate(side(count, 20), side(count, 20), quickly);
		if (status !== 4) continue;

		const { requests_needed: requests, runs_needed: runs } = verdict;
		const repeated = (ms) =>
			runsOf((folder) => Array.from({ length: runs }, () => side(count, ms, folder)));

		assert.match(
			verdict.sentence,
			new RegExp(`One run a side with ${requests} requests would do`),
		);
		asked += 2;
		caught += gate(side(requests, 20), side(requests, 40), quickly).status === 3;
		caught += gate(repeated(20), repeated(40), quickly).status === 3;
	}
	assert.ok(asked >= 20 && caught >= asked * 0.9, `${caught} of ${asked}`);
});

test("a job is held to the time of its run, and must finish", () => {
	const job = (seconds, facts = {}, ending = {}) => {
		const [id, stack] = [`run${made++}`, "build;main;nanosleep"];
		const evidence = ["job", "launched", "main-thread"];
		return scratch(
			`${id}.folded`,
			`${stack} 1000000\n` +
				detail({
					type: "stack",
					id,
					key: stackKey(stack),
					weight: 1e6,
					count: 1,
					reason: "sleep",
					evidence,
					service: "00000001",
				}) +
				detail({
					type: "service",
					id,
					service: "00000001",
					program: "build",
					job: true,
					running_ns: (seconds - 1) * 1e9,
					...ending,
				}) +
				detail({
					type: "recording",
					id,
					metric: "off-cpu",
					unit: "us",
					evidence: "sockets",
					start_ns: made * 1e12,
					duration_ns: seconds * 1e9,
					ended_by: "exit",
					...facts,
				}),
		);
	};
	const cut = { ended_by: "duration" };

	assert.match(
		gate(job(2), job(4)).gate.sentence,
		/^The gate failed: the time of a run went from 2\.00 s to 4\.00 s/,
	);
	assert.match(gate(job(2), job(4)).findings[0].sentence, /^Grew: time on the CPU/);
	assert.deepEqual(
		[job(2), job(1), job(30, cut), job(2, cut), job(1, {}, { exit_status: 2 })].map(
			(after) => gate(job(2), after).status,
		),
		[0, 0, 3, 4, 3],
	);
});

test("a page that went from 11 queries to 140 fails, and the calls come first", () => {
	const { status, findings } = gate(
		data("captures/mediawiki-before"),
		data("captures/mediawiki-after"),
	);

	assert.equal(status, 3);
	assert.match(findings[0].sentence, /port 3306.*now makes 14\d calls to it, where it made 11\./);
});
