// Requests as the kernel sees them, against the client's own count, and the verdicts that follow.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { BINARY, assertNear, execute, succeed } from "../support/product.js";
import { live, onHost, ownTime, timing } from "./live.js";
import {
	OLD_HOOKS,
	assertAgrees,
	assertLeadsWith,
	assertNoFinding,
	certificate,
	reportDuring,
	reportOn,
	runClient,
	startClient,
	unixSocket,
	withServer,
} from "./requests.js";

for (const [name, server, client, args] of [
	["TCP", () => ["slow", "tcp"], [4, 8]],
	["a Unix socket", () => ["slow", unixSocket()], [4, 8]],
	["TLS 1.3", () => ["slow", "tcp", certificate()], [2, 8, "tls"]],
	[
		"TLS 1.3, with a handshake for each",
		() => ["slow", "tcp", certificate()],
		[1, 10, "tls", "reconnect"],
	],
	[
		"TLS 1.2, with a handshake for each",
		() => ["slow", "tcp", certificate()],
		[1, 10, "tls1.2", "reconnect"],
	],
	["TCP, read by one thread and served by another", () => ["hand_off", "tcp"], [3, 4]],
	["TCP, with the answer begun early", () => ["early", "tcp"], [2, 8]],
	["TCP, answered by sendfile", () => ["sendfile", "tcp"], [2, 8]],
	["TCP, by the older hooks", () => ["sendfile", "tcp"], [2, 8], OLD_HOOKS],
	["a Unix socket, by the older hooks", () => ["slow", unixSocket()], [2, 8], OLD_HOOKS],
])
	onHost(timing(`requests over ${name} agree with the client`), async () => {
		const report = await reportOn(server(), client, args);

		assertAgrees(report);
		assertLeadsWith(report, /^slow_work/);
	});

for (const [name, address, args] of [
	["TCP", () => "tcp"],
	["a Unix socket", unixSocket],
	["TCP, by the older hooks", () => "tcp", OLD_HOOKS],
])
	onHost(timing(`a saturated server's accept queue is measured, over ${name}`), async () => {
		const report = await reportOn(["one_at_a_time", address()], [4, 3, "reconnect"], args);
		const queued = report.requests.parts.find(({ kind }) => kind === "queued");
		const work = (1000 * ownTime(report.printed, "slow_work")) / report.client.count;

		assertAgrees(report);
		assertLeadsWith(report, /^slow_work/);
		assertNear(report.requests.accept_queue_mean_ns / (report.client.mean - work), 1, 0.05);
		assertNear(queued.share, 1 - work / report.client.mean, 0.05);
	});

live("pipelined requests have no count, and their stall is found", async () => {
	const report = await reportOn(["slow", "tcp"], [2, 3, "pipeline"]);

	assert.equal(report.requests, undefined);
	assert.match(report.headline, /Requests on port \d+ cannot be counted: they overlap/);
	assertLeadsWith(report, /^slow_work/);
});

for (const [name, style, called] of [
	["a client that binds before it connects is no server", "bound_call", /^bound_call/],
	["an event loop's requests wait for their upstream", "call_upstream", /./],
])
	live(name, () =>
		withServer(["slow", "tcp"], async (upstream) => {
			const report = await reportOn([style, "tcp"], [2, 5, `line=${upstream.address}`]);
			const calls = report.endpoints.filter(({ served }) => !served);

			assert.equal(report.requests.count, 10);
			assert.deepEqual(
				calls.map(({ name, count }) => [name, count]),
				[[`port ${upstream.address}`, 10]],
			);
			assert.match(
				report.findings[0].sentence,
				new RegExp(`^Requests take .* for a reply from port ${upstream.address}\\b`),
			);
			assertLeadsWith(report, called);
			assert.doesNotMatch(JSON.stringify(report), /127\.0\.0\.1/);
		}),
	);

onHost(
	timing("a common stall leads overall, and a rare one for the slowest requests"),
	async () => {
		const report = await reportOn(["sometimes_slow", "tcp"], [4, 50]);
		const text = succeed(BINARY, ["report", "--format", "text", report.file]).stdout;

		assertLeadsWith(report, /^sometimes_slow/);
		assert.match(
			text,
			/What the slowest requests wait for\n.*\n +1\d\d ms .* in a sleep in rare_work/,
		);
		for (const limit of ["p99", "100ms"]) {
			const options = ["--format", "json", "--slower-than", limit];
			const tail = JSON.parse(succeed(BINARY, ["report", ...options, report.file]).stdout);
			assertLeadsWith(tail, /^rare_work/);
			assert.equal(tail.requests.count, 2);
		}
	},
);

live("a timer that blocks an event loop is a stall, once requests queue behind it", async () => {
	assertLeadsWith(await reportOn(["block_in_timer", "tcp"], [1, 10, "pause"]), /^slow_work/);
});

onHost(timing("a quick server is healthy, with its housekeeping idle"), async () => {
	const report = await reportOn(["quick", "tcp"], [2, 20, "pause"]);

	assertNoFinding(report);
	assert.equal(report.answer, "healthy");
	assert.equal(report.requests.count, 40);
	assert.equal(report.idle.find((wait) => /^housekeeping/.test(wait.function)).guess, false);
});

onHost("long polls are no finding, and no all-clear", async () => {
	const report = await reportOn(["long_poll", "tcp"], [2, 2]);

	assertNoFinding(report);
	assert.equal(report.answer, "unsure");
	assert.match(report.headline, /^No stall is certain. 4 requests took .* long polls/);
});

onHost("a connection's task that waits alike in each request is no stream", async () => {
	const report = await reportOn(["back_off", "tcp"], [2, 2]);

	assertLeadsWith(report, /^back_off/);
	assert.match(report.headline, /: (8\d|9\d|100)[.\d]*% waiting in a sleep/);
});

onHost("a stream is no request, and no stall", () =>
	withServer(["stream", "tcp"], async (server) => {
		let client;
		const report = await reportDuring(server, async () => {
			client = startClient(server.address, 1, 1, "stay");
			await client.says(/ready/);
			await sleep(600);
		});

		await client.stop();
		assertNoFinding(report);
		assert.equal(report.endpoints[0].count, 0);
		assert.match(report.headline, /cannot be counted: their answers are streams/);
	}),
);

onHost("a sender that expects no answer makes no request", async () => {
	const report = await reportOn(["one_way", "tcp"], [1, 40, "silent", "pause"]);

	assertNoFinding(report);
	assert.equal(report.requests, undefined);
});

onHost("metrics that a server sends, and nobody answers, are no calls", () =>
	withServer(["one_way", "tcp"], async (sink) => {
		const report = await reportOn(
			["send_metrics", "tcp"],
			[1, 30, "pause", `line=${sink.address}`],
		);

		assertNoFinding(report);
		assert.equal(report.answer, "healthy");
		assert.deepEqual(
			report.endpoints.filter(({ served }) => !served),
			[],
		);
	}),
);

for (const [name, address] of [
	["TCP", () => "tcp"],
	["a Unix socket", unixSocket],
]) {
	onHost(`a socket that is closed unanswered leaves no request open, over ${name}`, () =>
		withServer(["unanswered", address()], async (server) => {
			const report = await reportDuring(server, async () => {
				await runClient(server.address, 3, 1);
				await sleep(400);
			});

			assertNoFinding(report);
			assert.deepEqual([report.requests.open, report.requests.unanswered], [0, 3]);
			assert.match(report.headline, /^3 of 3 requests got no answer/);
		}),
	);

	live(`a hang that began before the recording is found, over ${name}`, () =>
		withServer(["hang", address()], async (server) => {
			const client = startClient(server.address, 3, 1, "silent", "stay");

			await client.says(/(ready\s*){3}/);
			await sleep(200);
			const report = await reportDuring(server, () => sleep(500));
			await client.stop();
			assert.match(
				report.findings[0].sentence,
				/^3 python3 threads .* in stuck_forever .* while 3 clients got no answer/,
			);
			assert.match(report.headline, /^3 clients got no answer/);
		}),
	);
}

live("top watches the threads that serve clients, and says so", () =>
	withServer(["slow", unixSocket()], async ({ pid, address }) => {
		const client = startClient(address, 2, 1000);
		const top = execute(BINARY, ["top", "--headless", "-p", pid, "-d", 1]);

		await client.stop();
		assert.match(top.stdout, /sleep in slow_work/);
		assert.doesNotMatch(top.stdout, /sleep in housekeeping/);
		assert.match(top.stderr, /^Watched \d+ threads: python3? ?\*? \(\d+\)\./m);
	}),
);
