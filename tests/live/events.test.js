// Events: calls, bytes, faults and block requests, against programs that know their own.
import assert from "node:assert/strict";
import fs from "node:fs";

import { withFolder, withProgram } from "../support/processes.js";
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
import {
	FROM_ENTRY_POINT,
	live,
	metricOf,
	onHost,
	ownTime,
	record,
	reportOf,
	storm,
} from "./live.js";

const KNOWN = program("known_io");
const calls = (ends, names) =>
	names.flatMap((name) => ends.map((end) => `syscalls:sys_${end}_${name}`));
const BOTH = ["enter", "exit"];
const SYNCS = calls(["enter"], ["fsync", "fdatasync"]);
const BLOCK = ["block:block_rq_issue", "block:block_rq_complete"];
const metricNames = (recording) =>
	recording.details
		.filter(({ type, metric }) => type === "metric" && metric !== "on-cpu")
		.map(({ metric }) => metric)
		.sort();

// The lists of reth's four profiling files.
const LISTS = {
	general: [...calls(["enter"], ["futex", "futex_waitv"]), ...SYNCS, ...BLOCK],
	contextswitches: ["sched:sched_switch", ...calls(BOTH, ["futex", "futex_wait"]), ...SYNCS],
	iobandwidth: [...calls(BOTH, ["read", "write", "pread64", "pwrite64"]), ...BLOCK, ...SYNCS],
	pagefaults: [
		"major-faults",
		"minor-faults",
		"vmscan:mm_vmscan_direct_reclaim_begin",
		"vmscan:mm_vmscan_direct_reclaim_end",
		"vmscan:mm_vmscan_kswapd_wake",
	],
};

for (const [name, events] of Object.entries(LISTS)) {
	live(`the ${name} file and preset record the metrics that --events list names`, () => {
		const listed = new RegExp(`^  ${name} .*\n +(.*)`, "m")
			.exec(succeed(BINARY, ["--events", "list"]).stdout)[1]
			.split(", ")
			.sort();
		const printed = succeed(BINARY, ["--events", name, "--print"]).stdout;
		for (const text of [`# comment\n\n${events.join("\n")}\n`, printed])
			assert.deepEqual(
				metricNames(record(["--events", scratch("events.conf", text), "--", "true"])),
				listed,
			);
	});
}

live("with --exact, each function has its exact bytes and calls", () =>
	withFolder((folder) => {
		const recording = record(
			[
				"--exact",
				"--events",
				"iobandwidth",
				"--events",
				"contextswitches",
				"--",
				KNOWN,
				"calls",
				folder,
			],
			SANITIZED,
		);
		for (const [metric, site, kind, amount, count] of [
			["write", "append_rows", "file", 100000, 100],
			["write", "patch_rows", "file", 210, 7],
			["write", "echo", "pipe", 66, 6],
			["read", "scan_rows", "file", 100000, 2000],
			["read", "read_past_end", "file", 369, 3],
			["read", "read_in_vain", "socket, failed", 0, 4],
			["read", "echo", "socket", 99, 9],
		]) {
			const pattern = new RegExp(`;main;${site};.*\\[${kind}\\]$`);
			assert.equal(metricOf(recording, `${metric}-bytes`).sum(pattern), amount, site);
			assert.equal(metricOf(recording, `${metric}-calls`).sum(pattern), count, site);
		}
		assert.equal(metricOf(recording, "sync-calls").sum(/;commit;.*\[fsync\]$/), 5);
		assert.ok(
			metricOf(recording, "block-bytes").sum(/;commit;.*submit_bio.*\[write\]$/) >= 100000,
		);
		assertNear(
			metricOf(recording, "futex-time").sum(/;wait_for_table;.*\[wait\]$/),
			recording.sum(/;wait_for_table;/),
			20000,
		);
		assert.equal(metricOf(recording, "switches").sum(/;main;usleep;.*\[voluntary\]$/), 1);

		const { metrics } = reportOf(recording);
		assert.equal(metrics["futex-time"].subjects[0].name, "table_lock");
		assert.equal(metrics["sync-time"].subjects[0].name, `${folder}/table.db`);
		assert.equal(metrics["read-bytes"].findings[0].function, "scan_rows");
		assert.doesNotMatch(
			succeed(BINARY, ["report", "--format", "text", recording.file]).stdout,
			/mmap, as/,
		);
	}),
);

live("an evicted file read through mmap shows its major faults, as getrusage counts them", (t) =>
	withFolder((folder) => {
		const recording = record([
			"--exact",
			"--events",
			"pagefaults",
			"--events",
			"iobandwidth",
			"--",
			KNOWN,
			"mapped",
			folder,
		]);
		const [major, minor] = /faults (\d+) (\d+)/.exec(recording.printed).slice(1).map(Number);
		const [majors, minors, times] = ["major-faults", "minor-faults", "fault-time"].map((name) =>
			metricOf(recording, name),
		);
		t.diagnostic(
			`major ${majors.sum()} against ${major}; minor ${minors.sum()} against ${minor}`,
		);
		assertNear(majors.sum(), major, major / 100);
		assertNear(minors.sum(), minor, minor / 100);
		assert.equal(majors.sum(/;main;touch_pages;\[file\]$/), 512);
		assert.equal(minors.sum(/;fill_heap;\[anonymous\]$/), 20000);
		// The first fault of all is at the loader's first instruction.
		assert.equal(minors.sum(/;\[truncated\];[^;]*;\[\w+\]$/), 0);
		assert.ok(minors.sum(/^known_io;(_start|ld-[^;]*);\[\w+\]$/) > 0);
		assert.ok(times.sum(/;touch_pages;/) >= recording.sum(/;touch_pages;.*filemap_fault/));
		assert.equal(
			metricOf(recording, "block-bytes").sum(/;touch_pages;.*\[read\]$/),
			512 * 4096,
		);
		assert.match(
			reportOf(recording, "--metric", "major-faults").findings[0].sentence,
			/^touch_pages has 512 faults, on .*table\.db/,
		);
		assert.match(
			succeed(BINARY, ["report", "--format", "md", recording.file]).stdout,
			/reads its files through mmap/,
		);
	}),
);

onHost(storm("under load each metric is sampled by its own value, and totals stay exact"), (t) => {
	const recording = record(["-e", "syscalls:sys_exit_read", "--", KNOWN, "reads", 3000000]);
	const [bytes, count] = ["read-bytes", "read-calls"].map((name) => metricOf(recording, name));
	t.diagnostic(
		`the small reads have ${bytes.share(/read_small/)} of the bytes and ${count.share(/read_small/)} of the calls`,
	);
	assert.equal(bytes.sum(/\[other\]$/), 300000 * (9 * 64 + 1728));
	assert.equal(count.sum(/\[other\]$/), 3000000);
	assertNear(bytes.share(/read_small/), 0.25, 0.08);
	assertNear(count.share(/read_small/), 0.9, 0.06);
	assert.ok(bytes.share(FROM_ENTRY_POINT) > 0.99);
	assert.ok(recording.recording.cost.captures < 100000);
});

live("--summary has exact totals and takes no stack", () => {
	const recording = record(["--summary", "--events", "iobandwidth", "--", KNOWN, "reads", 1000]);
	assert.equal(metricOf(recording, "read-calls").sum(/^\[not sampled\];\[other\]$/), 1000);
	assert.equal(recording.recording.cost.captures, 0);
});

live("a call that spans the whole recording is given all of its length", () =>
	withProgram(program("planted"), ["deadlock"], ({ pid }) => {
		const recording = record(["-e", "syscalls:sys_enter_futex", "-p", pid, "-d", 0.3]);
		assertNear(
			metricOf(recording, "futex-time").sum(/^left;.*mutex_lock.*\[wait\]$/),
			300000,
			1,
		);
	}),
);

live("any tracepoint is counted, a pair is timed, and an unknown one is only a warning", () => {
	const file = scratch(
		"odd.conf",
		"  # indented\r\nsched:sched_process_f* # trailing\r\nsched:sched_swich\r\n\tsyscalls:sys_enter_clock_nanosleep raw_syscalls:sys_enter/exit\r\n",
	);
	const { stdout, stderr } = succeed(SANITIZED, [
		"record",
		"-q",
		"--events",
		file,
		"-e",
		"cpu-clock",
		"--",
		"sh",
		"-c",
		`${program("timed")} nap 0.1; ${program("timed")} nap 0.1; :`,
	]);
	const recording = Object.assign(new Folded(stdout), { file: scratch("odd.folded", stdout) });
	assert.match(
		stderr,
		/odd.conf:3: this kernel has no event 'sched:sched_swich'.* nearest is sched:sched_switch\n(site .*\n)*$/,
	);
	assert.equal(metricOf(recording, "sched:sched_process_fork").sum(/^sh;.*kernel_clone/), 2);
	assertNear(
		metricOf(recording, "syscall-time").sum(/\[clock_nanosleep\]$/),
		ownTime(stderr, "nap"),
		20000,
	);
	assert.ok(metricOf(recording, "raw_syscalls:sys-time").sum(/nanosleep/) >= 200000);
	assert.ok(metricNames(recording).includes("cpu-clock"));
});

live(
	"no usable event, a missing file and a missing metric are errors, before anything runs",
	() => {
		const attempt = (...args) => execute(BINARY, [...args, "--", "touch", scratch("ran")]);
		assertRefused(attempt("--events", scratch("empty.conf", "# none\n")), 1, /no usable event/);
		assertRefused(
			attempt("--events", "/no/such.conf"),
			1,
			/cannot read the events in \/no\/such.conf/,
		);
		assertRefused(attempt("--events", BINARY), 1, /not a list of events/);
		assertRefused(
			attempt("-e", "cs", "--metric", "read-bytes"),
			1,
			/choose from off-cpu, switches$/m,
		);
		assert.ok(!fs.existsSync(scratch("ran")));
	},
);
