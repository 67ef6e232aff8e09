// What a wait was on, who held it, and who ended it.
import assert from "node:assert/strict";

import { withFolder, withProgram } from "../support/processes.js";
import { assertNear, BINARY, program, SANITIZED, scratch, succeed } from "../support/product.js";
import {
	causeOf,
	exactTotal,
	findingIn,
	GUEST,
	live,
	offeredHooks,
	onHost,
	record,
	repeatUntil,
	reportOf,
	storm,
	UNSAMPLED,
} from "./live.js";

const recordHeld = (args, binary) =>
	withFolder((folder) =>
		withProgram(program("held"), [`${folder}/journal <1>`], ({ pid, stdout }) =>
			Object.assign(record([...args, "-p", pid, "-d", GUEST ? 3 : 1.5], binary), {
				folder,
				port: /port (\d+)/.exec(stdout)[1],
			}),
		),
	);

/** By their number, since any one wait can be long on a busy machine. A preemption has no waker. */
const countWithoutWaker = (recording, waiting) =>
	recording.count(new RegExp(`;${waiting};(?!.*(;--;|\\[preempted\\]))`));

/** Only the waits that either end of a recording cuts may lack a waker, unless the kernel left one out. */
async function recordEveryWaker(hook) {
	const sites = ["read_ledger", "nap_with_lock", "await_replies"];
	const isWhole = (recording) => sites.every((site) => countWithoutWaker(recording, site) <= 2);
	const recording = await repeatUntil(isWhole, () =>
		recordHeld(["--wakers", "--hook", hook, ...UNSAMPLED]),
	);
	assert.ok(isWhole(recording), recording.text);
	return recording;
}

for (const hook of offeredHooks()) {
	live(
		`--wakers names the function that released a mutex, and never an interrupted task, through ${hook}`,
		async (t) => {
			const recording = await recordEveryWaker(hook);
			const share = (waiting, waker) => {
				const count = (rest) => recording.count(new RegExp(waiting + rest));
				return count(`.*;--;${waker}`) / count(".*;--;");
			};
			const released = share(
				";read_ledger;",
				".*try_to_wake_up_.*;release_ledger_\\[w\\];hold_\\[w\\];[^;]+;[^;]+;holder_\\[w\\]$",
			);
			t.diagnostic(`release_ledger ended ${(released * 100).toFixed(1)}% of the waits`);
			assert.ok(released >= 0.95, recording.text);
			// PREEMPT_RT runs timers in a soft interrupt.
			const entry = GUEST?.endsWith("-rt")
				? "handle_softirqs[\\w.]*"
				: "asm_sysvec_\\w+|el\\w+_64_irq\\w*";
			assert.ok(
				share(";nap_with_lock;", `.*hrtimer.*;(${entry})_\\[w\\];\\[timer\\]_\\[w\\]$`) >
					0.9,
				recording.text,
			);
			assert.ok(
				share(";await_replies;", ".*;send_reply_.*;server_\\[w\\]$") > 0.9,
				recording.text,
			);
			assert.equal(
				recording.sum(
					/--;.*(asm_(sysvec|common)\w+|_64_irq)_\[w\];(?!\[(timer|interrupt)\])/,
				),
				0,
			);
			assert.match(
				findingIn(reportOf(recording), "read_ledger").sentence,
				/woken by holder in release_ledger[.,]/,
			);
		},
	);

	live(
		`findings name the file, the lock, its owner and where that waits, through ${hook}`,
		async () => {
			const recording = await recordHeld(["--hook", hook, ...UNSAMPLED]);
			const report = reportOf(recording);
			const locked = findingIn(report, "read_ledger");
			assert.match(
				locked.sentence,
				/on ledger_lock, .*; its holder, holder, sleeps in nap_with_lock → usleep/,
			);
			assert.match(causeOf(locked, "owner").stack, /^holder;.*;hold;nap_with_lock;usleep;/);
			assert.ok(causeOf(locked, "owner").share > 0.9, JSON.stringify(locked.causes));
			assert.equal(causeOf(locked, "deadlock"), undefined);
			assert.ok(
				[...report.findings, ...report.minor].some(
					(finding) =>
						finding.callee === "fsync" &&
						finding.sentence.includes(`on ${recording.folder}/journal <1>`),
				),
			);
			assert.doesNotMatch(recording.text, /127\.0\.0\.1/);
		},
	);

	live(`a deadlock that began before the recording has both owners, through ${hook}`, () =>
		withProgram(program("planted"), ["deadlock"], ({ pid }) => {
			const report = reportOf(record(["--hook", hook, "-p", pid, "-d", 0.3]));
			assert.match(
				findingIn(report, "lock_one_way").sentence,
				/on second, held by right in lock_other_way → pthread_mutex_lock\..* This is a deadlock: left \(TID \d+\) → right \(TID \d+\) → left\./,
			);
			assert.match(
				findingIn(report, "lock_other_way").sentence,
				/on first, held by left in lock_one_way.*This is a deadlock/,
			);
		}),
	);
}

live("an owner that never leaves the CPU is named, without a stack", () =>
	withProgram(program("planted"), ["mutex"], ({ pid }) => {
		assert.equal(
			causeOf(findingIn(reportOf(record(["-p", pid, "-d", 1])), "planted_wait"), "owner")
				.name,
			"planted",
		);
	}),
);

live("--peers names the other end, and causes are read back from an SVG", async () => {
	const recording = await recordHeld(["--peers", "--wakers"], SANITIZED);
	const picture = scratch("causes.svg", succeed(BINARY, ["render", recording.file]).stdout);
	assert.equal(
		causeOf(findingIn(reportOf(recording), "await_replies"), "peer").name,
		`127.0.0.1:${recording.port}`,
	);
	assert.deepEqual(reportOf({ file: picture }).findings, reportOf(recording).findings);
});

onHost(storm("under load, wakers are sampled with their waits, and shares still hold"), () => {
	const recording = record(["--wakers", "--", program("storm"), 4, 4]);
	assert.ok(recording.recording.sampling);
	assertNear(recording.sum(), exactTotal(recording), 100);
	assert.ok(
		recording.sum(/;site_.*;--;.*\[not sampled\]/) < recording.sum(/;site_.*;--;/) / 4,
		recording.text,
	);
});
