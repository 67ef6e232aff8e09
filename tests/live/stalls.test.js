// What blocks an event loop, and wall-clock profiles.
import assert from "node:assert/strict";
import fs from "node:fs";

import { Background, withRedis } from "../support/processes.js";
import {
	assertNear,
	BINARY,
	clamp,
	program,
	SANITIZED,
	scratch,
	succeed,
} from "../support/product.js";
import {
	GUEST,
	live,
	offeredHooks,
	onHost,
	ownTime,
	recordEveryWait,
	reportOf,
	storm,
	timing,
} from "./live.js";

const SHOP = program("tokio_shop");

/** `stalls` leaves out preemption, which a shared machine causes in any code. */
function watch(name, args, binary = BINARY) {
	const file = scratch(name);
	const { stdout, stderr } = succeed(binary, ["top", "--headless", "--export", file, ...args]);
	const { traceEvents: events, otherData } = JSON.parse(fs.readFileSync(file));
	return {
		file,
		stdout,
		stderr,
		events,
		workers: otherData.workers,
		stalls: events.filter(({ ph, args }) => ph === "B" && args.kind !== "preempted"),
	};
}

const computing = ({ stalls }) => stalls.filter(({ args }) => args.kind === "computing");

/** For tests that expect no stall, which would also pass if no worker had been watched. */
function watchTokio(name, args) {
	const watched = watch(name, args);
	assert.equal(watched.workers, "Tokio");
	return watched;
}

for (const hook of offeredHooks()) {
	live(timing(`Tokio's four faults are named by their own functions, through ${hook}`), (t) => {
		const { file, stdout, stderr, events, stalls } = watch(
			`${hook}.json`,
			["--hook", hook, "--", SHOP, "faulty", GUEST ? 6 : 1.2],
			GUEST ? BINARY : SANITIZED,
		);
		const { findings } = reportOf({ file });
		for (const [name, kind, advice] of [
			["save_order", "disk", /synchronous I\/O on a worker/],
			["back_off", "sleep", /tokio::time::sleep/],
			["read_stock", "lock", /tokio::sync::Mutex/],
			["price_basket", "computing", /without yielding/],
		]) {
			const found = stalls.filter(
				(stall) => stall.name === `tokio_shop::${name}` && stall.args.kind === kind,
			);
			assert.ok(found.length >= 2, `${name}: ${stdout}`);
			assert.ok(
				findings.some(
					(finding) =>
						finding.function === `tokio_shop::${name}` && advice.test(finding.advice),
				),
				name,
			);
			assert.match(
				stdout,
				new RegExp(
					`^\\[BLOCK\\] [\\d.]+ms pid=\\d+ tid=\\d+ ${kind} in tokio_shop::${name}`,
					"m",
				),
			);
		}
		// Under emulation the kernel's part of a write is long enough to be a stall too.
		const timed = stalls.filter(({ name }) => !GUEST || name === "tokio_shop::price_basket");
		const [found, own] = [
			computing({ stalls: timed }).map(({ args }) => args.duration_ns),
			stderr.match(/(?<=^computed )\d+/gm),
		].map((lengths) => lengths.map((ns) => ns / 1e6).sort((a, b) => a - b));
		const typical = (lengths) => lengths[Math.floor(lengths.length * 0.6)];
		t.diagnostic(`computed for ${found} ms, and ${own} by its own clock`);
		// Under emulation, late samples split most calls, and only the longest stall is a whole one.
		if (GUEST) assertNear(found.at(-1), clamp(found.at(-1), own[0], own.at(-1)), 8);
		else assertNear(typical(found), typical(own), 8);
		assert.equal(
			events.filter(({ ph }) => ph === "B").length,
			events.filter(({ ph }) => ph === "E").length,
		);
		const threads = events.filter(({ ph }) => ph === "M").map(({ args }) => args.name);
		assert.match(threads.join(), /^Worker [01](,Worker [01])?$/);
	});
}

onHost(
	timing(
		"the same work, moved off the workers, gives no stall, and a diff of the exports says so",
	),
	() => {
		const fixed = watchTokio("fixed.json", ["--", SHOP, "fixed", 1.2]);
		assert.deepEqual(
			fixed.stalls.filter(({ name }) =>
				/save_order|back_off|read_stock|price_basket/.test(name),
			),
			[],
		);
		const { findings } = JSON.parse(
			succeed(BINARY, [
				"diff",
				scratch(`${offeredHooks()[0]}.json`),
				fixed.file,
				"--format",
				"json",
			]).stdout,
		);
		assert.equal(
			findings.find((finding) => finding.function === "tokio_shop::back_off").status,
			"removed",
		);
	},
);

onHost(timing("stalls of 20 ms do not pass a threshold of 100"), () => {
	assert.deepEqual(
		watchTokio("high.json", ["--threshold", 100, "--", SHOP, "faulty", 1]).stalls.filter(
			({ args }) => args.kind !== "disk",
		),
		[],
	);
});

onHost(timing("Tokio, saturated with tasks of 100 µs, has no computing stall"), () => {
	assert.deepEqual(
		computing(watchTokio("busy.json", ["--", SHOP, "busy", 3])).filter(({ name }) =>
			name.includes("price_basket"),
		),
		[],
	);
});

onHost(timing("a saturated Redis has no computing stall"), () =>
	withRedis([], async ({ pid, client }) => {
		const load = new Background("redis-benchmark", [
			...client,
			"-l",
			"-q",
			"-c",
			50,
			"-P",
			16,
			"-t",
			"set,get",
		]);
		await load.says(/SET/);
		const watched = watch("redis.json", ["-p", pid, "-d", 3]);
		await load.stop();
		assert.deepEqual(computing(watched), []);
		assert.equal(watched.workers, "epoll");
	}),
);

onHost(storm("of 80,000 stalls in 3 s, each is reported or counted as lost"), () => {
	const { file, stdout, stderr, events } = watch("flood.json", ["--", program("stall_flood")]);
	const { losses, duration_ns } = JSON.parse(fs.readFileSync(file)).otherData;
	// A call that is preempted for longer than it sleeps is reported as preempted.
	const seen = events.filter(({ ph, args }) => ph === "B" && /;block_loop;/.test(args.stack));
	const asleep = seen.filter(({ args }) => args.kind !== "preempted").length;
	const lost = (losses?.live_waits ?? 0) + (losses?.old_stalls ?? 0);

	assert.match(stdout + stderr, /^stalls 80000$/m);
	assert.ok(asleep <= 80000, `${asleep} stalls`);
	assert.ok(seen.length + lost >= 80000, `${seen.length} seen, ${lost} lost`);
	assert.equal(/Some time is missing/.test(stderr), lost > 0, stderr);
	assert.ok(duration_ns >= 3.8e9);
});

live("libuv's loop is found, and its pool is left out", () => {
	const script =
		"const { pbkdf2, pbkdf2Sync } = require('crypto'); let left = 6; const go = () => pbkdf2('a', 'b', 5e4, 8, 'sha1', () => { pbkdf2Sync('a', 'b', 5e4, 8, 'sha1'); if (left--) go(); }); setTimeout(go, 600)";
	const watched = watch("node.json", ["--", process.execPath, "-e", script]);
	const hashing = watched.stalls.filter(
		({ args, ts }) => ts > 600000 && /PBKDF2/i.test(args.stack),
	);
	assert.equal(watched.workers, "libuv");
	assert.ok(hashing.length >= 3 && hashing.every(({ pid, tid }) => pid === tid));
});

live("threads that exit before the end are counted among those watched", () => {
	const script = `import threading, time
for _ in range(3): threading.Thread(target=time.sleep, args=[0.2]).start()
time.sleep(2)`;
	const { stdout, stderr } = watch("exits.json", ["--", "/usr/bin/python3", "-c", script]);
	assert.match(stdout + stderr, /^Watched 1 thread: python\* \(1\)\. 3 more exited earlier\.$/m);
});

live("without an event loop all threads count, and a stall that has not ended shows", () => {
	const { stdout } = watch("deadlock.json", [
		"-d",
		GUEST ? 3 : 0.8,
		"--",
		program("planted"),
		"deadlock",
	]);
	assert.equal(stdout.match(/ lock in .* \(not ended\) at .* UTC$/gm).length, 2, stdout);
});

for (const hook of offeredHooks()) {
	live(
		timing(
			`with --wall a thread is as wide as its life, and computes as long as it says, through ${hook}`,
		),
		async (t) => {
			const recording = await recordEveryWait([
				"--wall",
				"--hook",
				hook,
				"--",
				program("timed"),
				"mixed",
				2,
			]);
			const [running, asleep] = [/;compute;.*\[on CPU\]$/, /;nap;/].map((pattern) =>
				recording.sum(pattern),
			);
			t.diagnostic(
				`${running / (running + asleep)} computing; ${recording.sum()} µs in ${recording.recording.duration_ns} ns`,
			);
			const [ran, slept] = ["compute", "nap"].map((site) => ownTime(recording.printed, site));
			assertNear(running / (running + asleep), ran / (ran + slept), GUEST ? 0.06 : 0.03);
			assertNear(
				recording.sum() / (recording.recording.duration_ns / 1000),
				1,
				GUEST ? 0.2 : 0.02,
			);

			const report = reportOf(recording);
			assert.equal(report.running[0].function, "compute");
			assert.equal(
				report.running_total + report.stall_total + report.idle_total,
				recording.sum(),
			);
		},
	);
}
