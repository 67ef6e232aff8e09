// Debian's own builds, which have no frame pointers and no symbol tables.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { Background, withPostgres, withProgram, withRedis } from "../support/processes.js";
import { findingsOf, Folded, scratch } from "../support/product.js";
import { completeShare, GUEST, live, record, startRecording, timing } from "./live.js";

function assertComplete(t, recording) {
	t.diagnostic(
		`${(completeShare(recording) * 100).toFixed(3)}% of the time reaches an entry point`,
	);
	assert.ok(completeShare(recording) >= 0.99, recording.text);
}

async function underLoad(pid, client, benchmark) {
	const load = new Background("redis-benchmark", [...client, "-l", "-q", ...benchmark]);
	try {
		await load.says(/rps|requests/);
		return record(["-p", pid, "-d", 2]);
	} finally {
		await load.stop();
	}
}

live("Redis has complete stacks under load, and no finding when idle", (t) =>
	withRedis([], async ({ pid, client }) => {
		// Its first timers may still read their code from the disk.
		await sleep(1500);
		assert.deepEqual(findingsOf(record(["-p", pid, "-d", 2]).file).findings, []);
		const recording = await underLoad(pid, client, ["-c", 4, "-t", "get,set"]);
		assertComplete(t, recording);
		assert.ok(recording.sum(/;main;aeMain;.*epoll_wait;/) > 0);
	}),
);

// An emulated CPU is so slow that only the guest's throttled disk holds Redis up.
const ALWAYS_SYNC = [
	"--appendonly",
	"yes",
	"--appendfsync",
	"always",
	...(GUEST ? ["--dir", "/run/slow"] : []),
];

live(timing("an fsync in Redis is the first finding"), () =>
	withRedis(ALWAYS_SYNC, async ({ pid, client }) => {
		const [first] = findingsOf(
			(await underLoad(pid, client, ["-c", 1, "-t", "set"])).file,
		).findings;
		assert.deepEqual(
			[first.reason, first.function, first.callee],
			["disk", "flushAppendOnlyFile", "fdatasync"],
		);
	}),
);

live(
	timing(
		"PostgreSQL's new backends have complete stacks, and the WAL flush is the first finding",
	),
	(t) =>
		withPostgres(async ({ pid, pgbench }) => {
			const recorder = await startRecording(["-p", pid]);
			assert.equal(await pgbench("-N", "-c", 4, "-R", 150, "-T", GUEST ? 12 : 3).ended, 0);
			await recorder.stop("SIGINT");
			const recording = new Folded(recorder.stdout);
			assertComplete(t, recording);
			assert.ok(recording.sum(/;PostmasterMain;.*;PostgresMain;/) > 4 * 2e6);
			const report = findingsOf(scratch("postgres.folded", recording.text));
			// On a fast disk the server is healthy at this rate, and the flush is a minor stall.
			const findings = [
				...report.findings,
				...report.minor.filter(({ reason }) => reason !== "preempted"),
			];
			// An emulated machine is short of CPU before all else.
			const first = findings.find(({ reason }) => !GUEST || reason !== "preempted");
			for (const { sentence } of findings) t.diagnostic(sentence);
			assert.match([first.function, ...first.callers].join(), /XLogFlush/, first.sentence);
		}),
);

live("Python's threads have complete stacks", (t) => {
	const script = `
import queue, select, threading, time
jobs = queue.Queue()
def work():
    while True: sum(range(jobs.get()))
for _ in range(3): threading.Thread(target=work, daemon=True).start()
print("ready", flush=True)
while True: jobs.put(50000); time.sleep(0.002); select.select([], [], [], 0.002)`;
	return withProgram("/usr/bin/python3", ["-c", script], ({ pid }) => {
		const recording = record(["-p", pid, "-d", 1]);
		assertComplete(t, recording);
		assert.ok(recording.share(/;_PyEval_EvalFrameDefault;/) > 0.99);
	});
});
