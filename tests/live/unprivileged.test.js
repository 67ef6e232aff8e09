// Recording with neither root nor BPF.
import assert from "node:assert/strict";
import fs from "node:fs";

import { Background } from "../support/processes.js";
import {
	assertNear,
	assertRefused,
	BINARY,
	clamp,
	execute,
	Folded,
	program,
	SANITIZED,
	scratch,
	succeed,
} from "../support/product.js";
import {
	FROM_ENTRY_POINT,
	GUEST,
	live,
	notApplicable,
	ownTime,
	reportOf,
	startRecording,
	timing,
} from "./live.js";

const NOBODY = { uid: 65534, gid: 65534 };
const copyOf = (file, name) => (fs.copyFileSync(file, scratch(name)), scratch(name));
const [binary, timed, planted] = [
	copyOf(BINARY, "offcpu-flame"),
	copyOf(program("timed"), "timed"),
	copyOf(program("planted"), "planted"),
];
// Only root can become nobody. For anyone else, all of these tests are skipped.
const mayUsePerf =
	process.getuid() || execute(binary, ["--backend", "perf", "--", "true"], NOBODY).status !== 77;
const BACKENDS = mayUsePerf ? ["perf", "proc"] : ["proc"];
if (!mayUsePerf) notApplicable("the tests of perf", "this kernel allows it only to root");

function asRecording(name, stdout) {
	const file = scratch(name, stdout);
	return Object.assign(
		new Folded(succeed(BINARY, ["render", "--format", "recording", file]).stdout),
		{ file },
	);
}

/** A thread's single waits in order, in nanoseconds from the start of the recording. */
const waitsOf = (recording, tid) =>
	recording.details
		.filter((detail) => detail.type === "waits" && detail.tid === tid)
		.flatMap(({ rows, state }) =>
			rows.map(([start, ns, queued]) => ({ start, end: start + ns, queued, state })),
		)
		.sort((a, b) => a.start - b.start);

const timeWithin = (waits, from, to) =>
	waits.reduce(
		(sum, { start, end }) => sum + Math.max(0, Math.min(end, to) - Math.max(start, from)),
		0,
	);

/**
 * The least and the most that a back end can rightly give for a thread, by BPF's timeline of both.
 * BPF also sees the command wait for its exec, which comes before the other recording starts.
 */
function truthFor({ tid, name }, ours, theirs, tracer) {
	const waits = waitsOf(theirs, tid);
	const from = Math.max(waits[0].start, ours.recording.start_ns - theirs.recording.start_ns);
	const to = waits.at(-1).end;
	const waited = timeWithin(waits, from, to);
	// perf follows a command from partway through its exec to partway through its exit.
	const firstSleep = waits.find(({ start, state }) => state === "S" && start >= from);
	const exiting = theirs.sum(new RegExp(`^${name};.*;do_exit_`)) * 1000;
	if (ours.recording.backend === "perf")
		return [timeWithin(waits, firstSleep.start, to) - exiting, waited];

	// Polling counts from the first poll to the last that finds the thread asleep, however late a busy
	// machine makes them. And /proc leaves stolen time out of CPU time, so it looks like waiting.
	const lastSleep = waits.findLast(({ state }) => state === "S");
	const pauses = waitsOf(theirs, tracer.pid).filter(
		({ start, end, state }) =>
			state === "S" && end > from && start < lastSleep.end - lastSleep.queued,
	);
	const cpu = new RegExp(`^cpu ${tid} (\\d+)$`, "m").exec(tracer.stderr)?.[1];
	return [
		timeWithin(waits, pauses[1].start, pauses.at(-2).end),
		cpu ? Math.max(waited, to - from - cpu) : waited,
	];
}

for (const backend of BACKENDS) {
	live(
		timing(`as nobody, ${backend} agrees with BPF on the same run, with complete stacks`),
		async (t) => {
			const chosen = backend === BACKENDS[0] ? [] : ["--backend", backend];
			const tracer = new Background(
				"sh",
				["-c", 'read go; exec "$@"', "sh", binary, ...chosen, "--", timed, "naps", 1.5],
				NOBODY,
			);
			const reference = await startRecording(["--timeline", "-p", tracer.pid]);
			tracer.child.stdin.end("\n");
			assert.equal(await tracer.ended, 0, tracer.stderr);
			assert.equal(await reference.ended, 0, reference.stderr);

			const [ours, theirs] = [
				asRecording(`${backend}.svg`, tracer.stdout),
				new Folded(reference.stdout),
			];
			assert.equal(ours.recording.backend, backend);
			assert.equal(
				/^offcpu-flame: warning: BPF is not permitted, so .*\n/.test(tracer.stderr),
				!chosen.length,
			);
			for (const thread of ["ann", "bob", "cy", "timed"]) {
				const detail = ours.details.find(
					({ type, name }) => type === "thread" && name === thread,
				);
				const total = Object.values(detail.states).reduce((sum, { ns }) => sum + ns, 0);
				const [least, most] = truthFor(detail, ours, theirs, tracer);
				t.diagnostic(`${thread}: ${total} ns against ${least} to ${most}`);
				assertNear(total / clamp(total, least, most), 1, GUEST ? 0.2 : 0.02, thread);
			}
			// /proc shows the stack only of a thread that is blocked.
			const complete = ours.sum(FROM_ENTRY_POINT) / (ours.sum() - ours.sum(/\[preempted\]$/));
			t.diagnostic(`${complete} of the blocked time has a complete stack`);
			assert.ok(complete > (GUEST ? 0.5 : 0.9), ours.text);
			assertNear(
				ours.sum(/;long_nap;nap;/) / ours.sum(/;nap;/),
				ownTime(tracer.stderr, "long_nap") / ownTime(tracer.stderr, "nap"),
				GUEST ? 0.2 : 0.05,
			);
			assert.equal(reportOf(ours).findings[0].reason, "sleep");
		},
	);

	live(timing(`${backend} finds a deadlock in a running process`), async () => {
		const target = new Background(planted, ["deadlock"], NOBODY);
		await target.says(/ready/);
		const { stdout } = succeed(SANITIZED, [
			"record",
			"--backend",
			backend,
			"-p",
			target.pid,
			"-d",
			0.5,
		]);
		const refusal = execute(binary, ["--wakers", "-p", target.pid], NOBODY);
		await target.stop();
		const recording = asRecording(`${backend}.folded`, stdout);
		assertNear(recording.sum(/^left;/), 500000, GUEST ? 100000 : 25000);
		assert.match(reportOf(recording).findings[0].sentence, /for a lock .* This is a deadlock/);
		assertRefused(refusal, 77, /not permitted.*sudo/);
	});
}

live("what a back end cannot record is refused", () => {
	assertRefused(
		execute(BINARY, ["--backend", "proc", "--timeline", "--", "true"]),
		2,
		/proc back end cannot record --timeline/,
	);
	assertRefused(
		execute(binary, ["--backend", "proc", "-p", process.pid], NOBODY),
		77,
		/as its owner, or with sudo/,
	);
});

if (mayUsePerf) {
	live(timing("lost perf records are counted and shown"), async () => {
		const recorder = await startRecording(["--backend", "perf", "--", program("storm"), 2, 2]);
		recorder.child.kill("SIGSTOP");
		await new Promise((resolve) => setTimeout(resolve, 1000));
		recorder.child.kill("SIGCONT");
		await recorder.ended;
		assert.ok(new Folded(recorder.stdout).recording.losses.perf_records > 0);
		assert.match(recorder.stderr, /perf lost [\d,]+ records/);
	});
}
