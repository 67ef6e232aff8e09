// Services, samples on the CPU and holders, as the recorder sees them.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";

import { withProgram } from "../support/processes.js";
import { findingsOf, program, ROOT } from "../support/product.js";
import { live, onHost, record } from "./live.js";
import { reportDuring } from "./requests.js";

const REQUESTS = 20;

async function ask(port) {
	const socket = net.connect(port, "127.0.0.1");
	for (let i = 0; i < REQUESTS; i++) {
		socket.write("question");
		await once(socket, "data");
	}
	socket.destroy();
}

onHost("two tiers have an account each, and the function that computes in the back is named", () =>
	withProgram(
		"/usr/bin/python3",
		[path.join(ROOT, "tests/programs/requests/tiers.py")],
		async (server) => {
			const [, port] = await server.says(/ready (\d+)\n/);
			const report = await reportDuring({ pid: server.pid, server }, () => ask(port));
			const front = report.services.find(({ endpoint }) => endpoint === `port ${port}`);
			const back = report.services.find((service) => service !== front);
			const computing = report.findings.find(({ reason }) => reason === "running");

			assert.deepEqual(
				report.services.map(({ requests, workers }) => [requests.count, workers]),
				[
					[REQUESTS, 1],
					[REQUESTS, 1],
				],
			);
			assert.deepEqual([front.pids, report.requests], [[server.pid], front.requests]);
			assert.deepEqual(
				[computing.function, computing.service],
				["crunch (tiers.py)", back.id],
			);
			// On a busy machine, the back's wait for a CPU can be the larger part.
			assert.equal(report.findings[0].service, back.id);
			assert.match(report.findings[0].sentence, /That holds up python3, in ask_back/);
			assert.doesNotMatch(fs.readFileSync(report.file, "utf8"), /^[^#].*\[on CPU\]/m);
		},
	),
);

live(
	"a thread that exits holds no lock, and a wait for completions is no wait for the disk",
	() => {
		const { findings, minor, idle } = findingsOf(record(["--", program("no_holder")]).file);
		const waitsOf = (thread) =>
			[...findings, ...minor, ...idle].filter(
				(each) =>
					each.thread === thread && each.weight > 100000 && each.reason !== "preempted",
			);

		assert.deepEqual(
			waitsOf("locker").map(({ reason, holders }) => [reason, holders]),
			[["lock", undefined]],
		);
		assert.deepEqual(
			waitsOf("completions").map((wait) => [wait.reason, idle.includes(wait)]),
			[["poll", true]],
		);
	},
);
