// bcc's command line, on processes of our own. The examples without a target are in tests/vm.
import assert from "node:assert/strict";
import fs from "node:fs";

import { Background, untilAttached, withProgram } from "../support/processes.js";
import {
	asFolded,
	assertNear,
	BINARY,
	execute,
	Folded,
	program,
	scratch,
	succeed,
} from "../support/product.js";
import { live, onHost, repeatUntil, timing } from "./live.js";

const LINK = scratch("offcputime");
fs.symlinkSync(BINARY, LINK);
const withHeld = (use) => withProgram(program("held"), [], use);

live("text records are bcc's, lightest first, and read back", () =>
	withHeld(({ pid }) => {
		const { stdout, stderr } = succeed(LINK, ["-d", "-p", pid, 1]);
		const totals = [...stdout.matchAll(/^ {8}(\d+)$/gm)].map(([, us]) => Number(us));
		assert.equal(stderr, "");
		assert.ok(
			stdout.startsWith(
				`Tracing off-CPU time (us) of PIDs ${pid} by user + kernel stack for 1 secs.\n\n    `,
			),
		);
		assert.match(
			stdout,
			/entry_SYSCALL_64_after_hwframe\n {4}--\n {4}clock_nanosleep\n(.*\n){2} {4}nap_with_lock\n {4}hold\n(.*\n){2} {4}- {16}holder \(\d+\)\n {8}\d+\n\n/,
		);
		assert.deepEqual(
			totals,
			[...totals].sort((a, b) => a - b),
		);
		assert.equal(
			new Folded(asFolded(scratch("bcc.txt", stdout))).sum(),
			totals.reduce((a, b) => a + b),
		);
	}),
);

live("-f, -d, -U, -K, -s, -m and --state work as in bcc", () =>
	withHeld(({ pid }) => {
		const run = (...args) => succeed(BINARY, ["offcputime", "-p", pid, ...args, 1]).stdout;
		assert.match(
			run("-df"),
			/^holder;[^;]+;[^;]+;hold;nap_with_lock;usleep;nanosleep;clock_nanosleep;-;entry_SYSCALL\w+;.*;schedule;__schedule \d+$/m,
		);
		assert.doesNotMatch(run("-dfU"), /schedule|;-/);
		assert.doesNotMatch(run("-K"), /nap_with_lock|_\[k\]/);
		assert.match(run("-s"), /^ {4}do_nanosleep\+0x\w+\n[^]*^ {4}nap_with_lock\+0x\w+$/m);
		assert.match(run("-f", "-m", 900000, "--state", 1), /^held;.* 1000000\n$/);
	}),
);

live("Ctrl-C prints the result and exits 0, and a missing process is only a warning", () =>
	withHeld(async ({ pid }) => {
		const tracer = new Background(LINK, ["-p", `${pid},4194305`]);
		await tracer.says(/\.\.\. Hit Ctrl-C to end\.\n/);
		assert.equal(await tracer.stop("SIGINT"), 0);
		assert.match(tracer.stdout, /held \(\d+\)/);
		assert.match(tracer.stderr, /warning: no such process: 4194305/);
	}),
);

live("mistakes get bcc's exit codes", () => {
	for (const [args, status] of [
		["-f -s", 1],
		["-k -U", 2],
		["-u -k", 2],
		["-t 1", 2],
		["-U -K", 2],
		["0", 2],
		["1.5", 2],
		["-m 0", 2],
		["--bad", 2],
		["--ebpf", 3],
		["-h", 0],
	])
		assert.equal(execute(LINK, ["-p", process.pid, ...args.split(" ")]).status, status, args);
});

/** The time of the same sleeps, as we and libbpf-tools see it. */
async function traceWithBoth() {
	const gate = new Background("sh", ["-c", `echo ready; read go; exec ${program("lengths")}`]);
	await gate.says(/ready/);
	const tracers = [
		new Background(LINK, ["-p", gate.pid]),
		new Background("/usr/sbin/offcputime", ["-p", gate.pid]),
	];
	await tracers[0].says(/Tracing/);
	await untilAttached(tracers[1].pid);
	gate.child.stdin.write("\n");
	await gate.ended;
	await Promise.all(tracers.map((tracer) => tracer.stop("SIGINT")));
	return tracers.map(({ stdout }) =>
		new Folded(asFolded(scratch("totals.txt", stdout))).sum(/do_nanosleep/),
	);
}

onHost(
	timing("on waits within the recording, totals agree with libbpf-tools' offcputime"),
	async (t) => {
		const slept = 5 * 161000;
		// Some kernels now and then leave out a switch, and libbpf-tools then loses that wait.
		const run = async () => {
			const [ours, theirs] = await traceWithBoth();
			t.diagnostic(`${ours} µs, and ${theirs} by libbpf-tools`);
			assert.ok(ours >= slept, "we missed a sleep");
			return { ours, theirs };
		};
		const { ours, theirs } = await repeatUntil(({ theirs }) => theirs >= slept, run, 8);
		assert.ok(theirs >= slept, "libbpf-tools missed a sleep each time");
		assertNear(ours, theirs, theirs * 0.02);
	},
);
