// Traffic that is more than plain turns: failures, heartbeats, background calls and rare stalls.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { BINARY, assertNear, execute, Folded, succeed } from "../support/product.js";
import { live, notApplicable, onHost, ownTime, timing } from "./live.js";
import {
	OLD_HOOKS,
	assertNoFinding,
	reportDuring,
	reportOn,
	runClient,
	startClient,
	unixSocket,
	withServer,
} from "./requests.js";

const withMptcp = fs.existsSync("/proc/sys/net/mptcp")
	? live
	: (name) => notApplicable(name, "the kernel has no MPTCP");

live("plain requests as long as a TLS handshake's last flight are counted", async () => {
	const report = await reportOn(["quick", "tcp"], [3, 4, `line=${"x".repeat(117)}`]);

	assert.equal(report.requests.count, 12);
});

for (const [name, style, args] of [
	["parked in an event loop", "parked"],
	["parked, by the older hooks", "parked", OLD_HOOKS],
	["never accepted", "never_accept"],
])
	onHost(timing(`an outage leads though its clients have given up: ${name}`), async () => {
		const client = [3, 2, "reconnect", "silent", "give_up=0.2"];
		const report = await reportOn([style, "tcp"], client, args);

		assert.deepEqual([report.requests.count, report.requests.unanswered], [0, 6]);
		assertNear(report.requests.unanswered_mean_ns / report.client.mean, 1, 0.1);
		assert.match(report.headline, /^6 of 6 requests got no answer/);
		assert.notEqual(report.answer, "healthy");
	});

onHost(timing("clients that leave together as a load ends are unanswered, but no outage"), () =>
	withServer(["slow", "tcp"], async (server) => {
		const report = await reportDuring(server, async () => {
			await runClient(server.address, 4, 5);
			await runClient(server.address, 4, 1, "silent", "give_up=0.03");
		});

		assert.deepEqual([report.requests.count, report.requests.unanswered], [20, 4]);
		assert.match(report.headline, /^20 requests took/);
	}),
);

// Where a sender can lose its CPU within the call, the client closes before the send's hook has run.
live("a client that closes as soon as it has its answer was answered", () =>
	withServer(["slow", "tcp"], async (server) => {
		succeed("taskset", ["-a", "-p", "1", server.pid]);
		const load = () => runClient(server.address, 2, 8, "reconnect");
		const { requests } = await reportDuring(server, load, OLD_HOOKS);

		assert.deepEqual([requests.count, requests.unanswered], [16, 0]);
	}),
);

for (const [kind, address] of [
	["TCP", () => "tcp"],
	["a Unix socket", unixSocket],
])
	live(`requests that are answered just after the end were open, not unanswered: ${kind}`, () =>
		withServer(["slow", address()], async (server) => {
			const client = startClient(server.address, 30, 1e6, "reconnect", "line=GET / HTTP/1.1");
			const { requests } = await reportDuring(server, () => sleep(300));

			await client.stop();
			assert.equal(requests.unanswered, 0);
			assert.ok(requests.count > 0 && requests.open <= 30, JSON.stringify(requests));
		}),
	);

live("server errors are counted, and are not healthy", async () => {
	const report = await reportOn(["failing", "tcp"], [2, 10, "line=GET / HTTP/1.1"]);

	assert.deepEqual([report.requests.count, report.requests.errors], [20, 5]);
	assert.match(report.headline, /^5 of 20 answers were server errors/);
	assert.notEqual(report.answer, "healthy");
});

onHost(timing("heartbeats are no slow requests, and no finding"), async () => {
	const report = await reportOn(["heartbeat", "tcp"], [3, 1, "line=join", "pong"]);

	assertNoFinding(report);
	assert.ok(report.endpoints[0].count <= 3, "only the joins");
	assert.ok(report.endpoints[0].p99_ns < 100e6);
	assert.match(report.headline, /messages of its own accord/);
});

withMptcp("requests over MPTCP are counted", async () => {
	assert.equal((await reportOn(["quick", "mptcp"], [2, 5])).requests.count, 10);
});

for (const [protocol, test] of [
	["tcp", live],
	["mptcp", withMptcp],
])
	test(`clients wait at a listener that accepts none, over ${protocol}`, () =>
		withServer(["never_accept", protocol], async (server) => {
			const client = startClient(server.address, 3, 1, "silent", "stay");

			await client.says(/(ready\s*){3}/);
			const report = await reportDuring(server, () => sleep(500));
			await client.stop();
			assert.match(report.headline, /^3 clients got no answer/);
		}));

onHost(timing("a port that no request calls is not the cause"), () =>
	withServer(["slow", "tcp"], async (polled) => {
		const client = [1, 60, `line=${polled.address}`];
		const report = await reportOn(["poll_in_background", "tcp"], client);
		const upstream = report.requests.parts.find(({ kind }) => kind === "upstream");

		assert.ok(report.endpoints.find(({ served }) => !served).count >= 5);
		assert.ok((upstream?.share ?? 0) < 0.1, JSON.stringify(upstream));
		assert.deepEqual(
			report.findings.map((finding) => `${finding.reason} in ${finding.function}`),
			["sleep in poll_in_background (server.py)"],
		);
	}),
);

onHost("past many other ports, one wait is one finding", () =>
	withServer(["slow", "tcp"], async (upstream) => {
		const client = [1, 20, `line=${upstream.address}`];
		const report = await reportOn(["call_many_first", "tcp"], client);
		const network = report.findings.filter(({ reason }) => reason === "network");

		assert.equal(report.endpoints.filter(({ served }) => !served).length, 71);
		assert.equal(network.length, 1, JSON.stringify(network));
		assert.match(network[0].sentence, new RegExp(`port ${upstream.address}\\b`));
	}),
);

onHost(timing("rare stalls are recorded whole beside a thousand idle threads"), async () => {
	const report = await reportOn(["beside_idle_threads", "tcp"], [1, 60, "pause"]);
	const recording = new Folded(fs.readFileSync(report.file, "utf8"));

	assert.ok(recording.recording.sampling?.active_ns, "the idle threads are sampled");
	assertNear(recording.sum(/;long_wait\b/) / ownTime(report.printed, "long_wait"), 1, 0.05);
});

onHost(timing("the slowest request keeps a long wait that many short ones follow"), async () => {
	const report = await reportOn(["long_then_many_short", "tcp"], [1, 40]);
	const [slowest] = report.slowest_requests;
	const [long, short] = slowest.waits;

	assert.match(long.function, /^long_wait/);
	assertNear(long.ns / 1000 / ownTime(report.printed, "long_wait"), 1, 0.05);
	assert.match(short.function, /^long_then_many_short/);
	assert.ok(short.ns >= 40 * 2e6 * 0.9 && long.ns + short.ns <= slowest.latency_ns);
});

onHost(
	"connections that the table has no room for are a loss, and withhold the count",
	async () => {
		const report = await reportOn(["fill_table", "tcp"], [1, 3, "reconnect"]);
		const { losses } = new Folded(fs.readFileSync(report.file, "utf8")).recording;

		assert.ok(losses.connections_full > 0);
		assert.match(report.headline, /cannot be counted: there are more connections than/);
		assert.notEqual(report.answer, "healthy");
	},
);

onHost("a hang that began earlier, on used connections, is in the report and in top", () =>
	withServer(["hang", "tcp"], (database) =>
		withServer(["call_when_asked_again", "tcp"], async (server) => {
			const client = startClient(server.address, 3, 1, `again=${database.address}`, "stay");

			await client.says(/(ready\s*){3}/);
			await sleep(300);
			const report = await reportDuring(server, () => sleep(400));
			const top = execute(BINARY, [
				"top",
				"--headless",
				"--threshold",
				200,
				"-p",
				server.pid,
				"-d",
				1,
			]);
			await client.stop();
			assert.match(
				report.findings[0].sentence,
				/^3 python3 threads .* reply from port \d+ in bound_call/,
			);
			assert.equal(top.stdout.match(/^\[BLOCK\].* bound_call/gm)?.length, 3, top.stdout);
		}),
	),
);
