// Which waits are kept, and whether their totals hold under load.
import assert from "node:assert/strict";
import fs from "node:fs";

import { withProgram } from "../support/processes.js";
import { assertNear, FLAMEGRAPH_PL, program, succeed } from "../support/product.js";
import {
	asleep,
	exactTotal,
	GUEST,
	live,
	onHost,
	ownAccounts,
	record,
	storm,
	timing,
	under,
} from "./live.js";

const lengths = (...args) => record([...args, "--", program("lengths"), "and sync"]);
const SLEEPS = ["wait_1_ms", "wait_40_ms", "wait_120_ms"];
const sleepsIn = (recording) =>
	SLEEPS.filter((site) => recording.sum(new RegExp(`;${site};.*do_nanosleep`)));

for (const state of ["D", "2", "0x102", "uninterruptible"]) {
	live(`--state ${state} keeps the fsync and drops the sleeps`, () => {
		const recording = lengths("--state", state);
		assert.ok(recording.sum(/;sync_file;fsync;/) > 0);
		assert.deepEqual(sleepsIn(recording), []);
	});
}

live("--state S,R keeps the sleeps and drops the fsync, and 0 keeps only preemption", () => {
	const recording = lengths("--state", "S,R");
	assert.deepEqual(sleepsIn(recording), SLEEPS);
	assert.equal(recording.sum(/io_schedule/), 0);
	assert.equal(
		record(["--state", 0, "--", program("odd_code"), "vdso"]).share(/;\[preempted\]$/),
		1,
	);
});

live(timing("-m and -M keep exactly the waits between them"), () => {
	for (const [least, most, ...options] of [
		[39000, 110000, "-m", 39000, "-M", "110ms"],
		[119000, Infinity, "-m", "119ms"],
		[0, 39000, "-M", "39ms"],
	]) {
		const recording = record([...options, "--state", "S", "--", program("lengths")]);
		// A busy machine lengthens a sleep, so the program says which lie between the two.
		const kept = ownAccounts(recording.printed).filter(({ us }) => us >= least && us <= most);
		assert.ok(kept.length);
		assert.deepEqual(
			sleepsIn(recording),
			SLEEPS.filter((name) => kept.some(({ site }) => site === name)),
		);
		assert.equal(recording.recording.waits, kept.length);
		assert.equal(recording.share(/;wait_\d+_ms;/), 1);
	}
});

live("-m and -M test the length of a wait within the recording", () =>
	withProgram(program("planted"), ["deadlock"], ({ pid }) => {
		assert.equal(record(["-p", pid, "-d", "200ms", "-m", 200001]).sum(), 0);
		assert.equal(
			record(["-p", pid, "-d", "200ms", "-m", 200000, "-M", 200000]).sum(/^left;/),
			200000,
		);
	}),
);

live("-U and -K keep one half of each stack, and the reason", () => {
	const [user, kernel] = [lengths("-U"), lengths("-K")];
	assert.ok(user.sum(under("wait_40_ms")) >= asleep(200000) && !user.sum(/_\[k\]/));
	assert.ok(
		kernel.sum(/^lengths;entry_SYSCALL.*do_nanosleep/) >= asleep(800000) && !kernel.sum(/main/),
	);
	assert.ok(user.details.some((detail) => detail.reason === "disk"));
});

live("-t traces its threads alone, and --per-thread names them", () =>
	withProgram(program("planted"), ["deadlock"], ({ pid }) => {
		const tid = fs
			.readdirSync(`/proc/${pid}/task`)
			.find((id) => fs.readFileSync(`/proc/${pid}/task/${id}/comm`, "utf8") === "left\n");
		const recording = record(["-t", tid, "-d", "100ms", "--per-thread"]);
		assert.equal(recording.sum(new RegExp(`^left-${tid};`)), 100000);
		assert.equal(recording.sum(), 100000);
	}),
);

live(timing("descendants are traced, present and future, unless --no-children"), () =>
	withProgram(
		"sh",
		["-c", "exec 3<&0; cat <&3 & echo ready; while kill -0 $!; do sleep 0.05; done"],
		({ pid, child }) => {
			const [family, alone] = [
				record(["-p", pid, "-d", "300ms"]),
				record(["-p", pid, "-d", "100ms", "--no-children"]),
			];
			child.stdin.end();
			assertNear(family.sum(/^cat;/), 300000, 1);
			assert.ok(family.sum(/^sleep;/) > (GUEST ? 20000 : 200000));
			assert.equal(alone.share(/^sh;/), 1);
		},
	),
);

for (const threads of [4, 2000]) {
	onHost(
		storm(`with ${threads} busy threads, each call site's share holds and totals stay exact`),
		(t) => {
			// Long enough for the tolerance to be about four times the sampling error.
			const seconds = 24;
			const recording = record(["--budget", "off", "--", program("storm"), threads, seconds]);
			const accounts = ownAccounts(recording.printed);
			const own = accounts.reduce((sum, { us }) => sum + us, 0);
			t.diagnostic(
				`${Math.round(recording.recording.waits / seconds)} switches a second, ${recording.recording.cost.captures} stacks`,
			);
			assert.ok(
				recording.recording.sampling &&
					recording.recording.cost.captures < recording.recording.waits / 4,
			);
			assertNear(recording.sum(), exactTotal(recording), 100, "the total");
			for (const { site, us } of accounts) {
				const share = recording.sum(under(site)) / recording.sum(/;site_/);
				t.diagnostic(
					`${site}: ${(share * 100).toFixed(2)}%, and ${((us / own) * 100).toFixed(2)}% by its own clock`,
				);
				assertNear(share, us / own, 0.02, site);
			}
		},
	);
}

onHost(storm("a long wait beside 2,000 busy threads does not keep the hooks on"), () => {
	// The main thread starts them all and then sleeps, which looks like a stall.
	// At the raised priority of the tests, so many would starve the recorder.
	const command = ["nice", "-n", 10, program("storm"), 2000, 8];
	const { windows } = record(["--budget", 1, "--", ...command]).recording;

	assert.ok(windows.gaps_ns > windows.active_ns * 0.75, JSON.stringify(windows));
});

live(timing("--exact takes the stack of every wait, or shows its time as lost"), () => {
	const recording = record(["--exact", "--", program("storm"), 4, 1]);
	assert.equal(recording.recording.sampling, undefined);
	const samples = recording.details
		.filter(({ type, metric }) => type === "stack" && metric === "on-cpu")
		.reduce((sum, { count }) => sum + count, 0);
	assertNear(recording.recording.cost.captures - samples, recording.recording.waits, 10);
	assert.ok(recording.share(/\[stack lost\]/) < 0.05);
});

live("flamegraph.pl draws a recording with the same total", () => {
	const recording = lengths();
	const total = /<title>all \(([\d,]+) samples/.exec(
		succeed("perl", [FLAMEGRAPH_PL, recording.file]).stdout,
	)[1];
	assert.equal(Number(total.replaceAll(",", "")), recording.sum());
});
