// `record --interval`: what crosses the end of an interval, and targets that come and go.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { Background, freePort, withProgram } from "../support/processes.js";
import { assertNear, BINARY, Folded, program, scratch, succeed } from "../support/product.js";
import { onHost, startRecording, timing, under } from "./live.js";

const read = (input) =>
	new Folded(succeed(BINARY, ["render", "--format", "recording", input]).stdout);
const partsOf = (folder) =>
	fs
		.readdirSync(folder)
		.sort()
		.map((name) => read(`${folder}/${name}`));
const intoFolder = (folder) => ["--interval", 1, "--output-dir", folder];
const sum = (figures) => figures.reduce((all, figure) => all + figure, 0);
const answered = ({ details }) =>
	sum(details.filter(({ role }) => role === "served").map(({ count }) => count));

function assertEndToEnd(parts) {
	for (const [i, { recording }] of parts.slice(1).entries())
		assertNear(
			recording.start_ns,
			parts[i].recording.start_ns + parts[i].recording.duration_ns,
			512,
		);
}

onHost("each request is in one interval, and a lock's wait is cut at their ends", async () => {
	const [folder, port] = [scratch("lock"), await freePort()];
	await withProgram(program("rare_lock"), ["serve", port], async ({ pid }) => {
		const recorder = await startRecording([
			"-p",
			pid,
			"--budget",
			"off",
			...intoFolder(folder),
		]);
		const client = new Background(program("rare_lock"), ["ask", port, 5, 1]);
		await client.ended;
		await recorder.stop("SIGINT");
		const parts = partsOf(folder);
		const waits = parts.map((part) => part.sum(/;read_catalog;/));

		assertEndToEnd(parts);
		assert.equal(sum(parts.map(answered)), Number(/requests (\d+)/.exec(client.stdout)[1]));
		assertNear(sum(waits), 3e6, 0.1e6);
		assert.ok(waits.filter(Boolean).length >= 3 && Math.max(...waits) < 1.3e6, `${waits}`);
		assert.ok(sum(parts.map(({ recording }) => recording.stacks.lost_ns)) < 1e6);
		assert.deepEqual(
			parts.map(({ recording }) => Boolean(recording.cost.start_ns)),
			parts.map((_, i) => !i),
			"it loads once",
		);
	});
});

onHost(timing("the intervals of a flood each have their estimates and their stalls"), async () => {
	const [folder, port] = [scratch("flood"), await freePort()];
	const pinned = (...args) => ["1", program("flood"), ...args];
	await withProgram("taskset", pinned("serve", port), async ({ pid }) => {
		const recorder = await startRecording(["-p", pid, "--budget", 1, ...intoFolder(folder)]);
		const client = new Background("taskset", pinned("ask", port, 4, 6));
		await client.ended;
		await recorder.stop("SIGINT");
		const parts = partsOf(folder);

		assertNear(
			sum(parts.map(answered)) / Number(/requests (\d+)/.exec(client.stdout)[1]),
			1,
			0.01,
		);
		assertNear(read(folder).sum(under("stall_\\d+")), 600e3, 30e3);
		for (const part of parts.slice(2, 4)) {
			assert.ok(part.recording.windows.gaps_ns > 0.3e9);
			assertNear(part.sum(/^helper/), 0.8e6, 0.21e6);
		}
	});
});

onHost("without BPF too, the intervals meet end to end", () =>
	withProgram(program("timed"), ["naps", 60], ({ pid }) => {
		const folder = scratch("polled");
		succeed(BINARY, ["record", "-p", pid, "--backend", "proc", "-d", 3, ...intoFolder(folder)]);
		const parts = partsOf(folder);

		assert.equal(parts.length, 3);
		assertEndToEnd(parts);
		for (const part of parts) assert.ok(part.sum(/;long_nap;/) > 0);
	}),
);

onHost("-n finds a target again under another PID, and -p says why it ends", async () => {
	const name = `nap${process.pid}`;
	fs.copyFileSync("/bin/sleep", scratch(name));
	const first = new Background(scratch(name), [60]);
	await sleep(100);
	const [byName, byId] = await Promise.all([
		startRecording(["-n", name, ...intoFolder(scratch("by-name"))]),
		startRecording(["-p", first.pid, ...intoFolder(scratch("by-id"))]),
	]);
	await first.stop();
	assert.equal(await byId.ended, 0);
	assert.match(byId.stderr, /the target has exited, so the recording ends; .* -n NAME/);

	const second = new Background(scratch(name), [60]);
	await byName.says(new RegExp(`PID ${second.pid}[^]*Wrote`));
	assert.equal(await byName.stop("SIGINT"), 0);
	await second.stop();
	const targets = partsOf(scratch("by-name")).map(({ recording }) => recording.target);
	assert.deepEqual(
		[...new Set(targets)],
		[first, second].map(({ pid }) => `${name} (PID ${pid})`),
	);
});
