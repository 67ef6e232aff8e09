// Recording with neither root nor BPF.
import assert from "node:assert/strict";
import fs from "node:fs";

import { Background } from "../support/processes.js";
import {
	assertNear,
	assertRefused,
	BINARY,
	execute,
	Folded,
	program,
	SANITIZED,
	scratch,
	succeed,
} from "../support/product.js";
import { FROM_ENTRY_POINT, GUEST, live, reportOf, startRecording } from "./live.js";

const NOBODY = { uid: 65534, gid: 65534 };
const copyOf = (file, name) => (fs.copyFileSync(file, scratch(name)), scratch(name));
const [binary, timed, planted] = [
	copyOf(BINARY, "offcpu-flame"),
	copyOf(program("timed"), "timed"),
	copyOf(program("planted"), "planted"),
];
const perfWorks = !execute(binary, ["--backend", "perf", "--", "true"], NOBODY).status;
const BACKENDS = perfWorks ? ["perf", "proc"] : ["proc"];

function asRecording(name, stdout) {
	const file = scratch(name, stdout);
	return Object.assign(
		new Folded(succeed(BINARY, ["render", "--format", "recording", file]).stdout),
		{ file },
	);
}

const totalOf = (recording, thread) =>
	Object.values(
		recording.details.find(({ type, name }) => type === "thread" && name === thread).states,
	).reduce((sum, { ns }) => sum + ns, 0);

for (const backend of BACKENDS) {
	live(
		`as nobody, ${backend} agrees with BPF on the same run, with complete stacks`,
		async (t) => {
			const chosen = backend === BACKENDS[0] ? [] : ["--backend", backend];
			const tracer = new Background(
				"sh",
				["-c", 'read go; exec "$@"', "sh", binary, ...chosen, "--", timed, "naps", 1.5],
				NOBODY,
			);
			const reference = await startRecording(["-p", tracer.pid]);
			tracer.child.stdin.end("\n");
			assert.equal(await tracer.ended, 0, tracer.stderr);
			await reference.ended;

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
				t.diagnostic(
					`${thread}: ${totalOf(ours, thread)} ns against ${totalOf(theirs, thread)}`,
				);
				assertNear(
					totalOf(ours, thread) / totalOf(theirs, thread),
					1,
					GUEST ? 0.2 : 0.02,
					thread,
				);
			}
			t.diagnostic(`${ours.share(FROM_ENTRY_POINT)} of the time has a complete stack`);
			assert.ok(ours.share(FROM_ENTRY_POINT) > (GUEST ? 0.5 : 0.9));
			assertNear(ours.sum(/;long_nap;nap;/) / ours.sum(/;nap;/), 40 / 58, GUEST ? 0.2 : 0.05);
			assert.equal(reportOf(ours).findings[0].reason, "sleep");
		},
	);

	live(`${backend} finds a deadlock in a running process`, async () => {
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

if (perfWorks) {
	live("lost perf records are counted and shown", async () => {
		const recorder = await startRecording(["--backend", "perf", "--", program("storm"), 2, 2]);
		recorder.child.kill("SIGSTOP");
		await new Promise((resolve) => setTimeout(resolve, 1000));
		recorder.child.kill("SIGCONT");
		await recorder.ended;
		assert.ok(new Folded(recorder.stdout).recording.losses.perf_records > 0);
		assert.match(recorder.stderr, /perf lost [\d,]+ records/);
	});
}
