// The server and the client of tests/programs/requests, and reports on them.
import assert from "node:assert/strict";
import path from "node:path";

import { Background, withProgram } from "../support/processes.js";
import { BINARY, ROOT, assertNear, scratch, succeed } from "../support/product.js";
import { startRecording } from "./live.js";

const PYTHON = "/usr/bin/python3";
const script = (name) => path.join(ROOT, "tests/programs/requests", name);
/** The hooks of a kernel before 6.4. */
export const OLD_HOOKS = ["--hook", "switch-out"];

let files = 0;
export const unixSocket = () => scratch(`${files++}.sock`);

export function certificate() {
	const file = scratch("certificate.pem");
	certificate.made ??= succeed("openssl", [
		..."req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test".split(" "),
		...["-keyout", file, "-out", file],
	]);
	return file;
}

export const withServer = (args, use) =>
	withProgram(PYTHON, [script("server.py"), ...args], async (server) =>
		use({ pid: server.pid, server, address: (await server.says(/ready (\S+)\n/))[1] }),
	);

export const startClient = (...args) => new Background(PYTHON, [script("client.py"), ...args]);

export async function runClient(...args) {
	const client = startClient(...args);
	assert.equal(await client.ended, 0, client.stderr);
	const [count, mean] = client.stdout.split(" ").map(Number);
	return { count, mean };
}

/** The report on a server while `load` runs, with what `load` returned. */
export async function reportDuring({ pid, server }, load, args = []) {
	const file = scratch(`${files++}.folded`);
	const recorder = await startRecording(["-p", pid, "-o", file, ...args]);
	const client = await load();
	assert.equal(await recorder.stop("SIGINT"), 0, recorder.stderr);
	return {
		file,
		...JSON.parse(succeed(BINARY, ["report", "--format", "json", file]).stdout),
		client,
		printed: server.stdout,
	};
}

export const reportOn = (server, client, args) =>
	withServer(server, (running) =>
		reportDuring(running, () => runClient(running.address, ...client), args),
	);

export function assertAgrees({ requests, client }) {
	assertNear(requests.count / client.count, 1, 0.05, "count");
	assertNear(requests.mean_ns / client.mean, 1, 0.05, "mean latency");
}

export function assertLeadsWith(report, name) {
	assert.match(
		report.findings[0]?.function ?? "",
		name,
		report.findings[0]?.sentence ?? report.headline,
	);
	assert.equal(report.answer, "stalls");
}

export const assertNoFinding = (report) =>
	assert.deepEqual(
		report.findings.map(({ sentence }) => sentence),
		[],
	);
