// Stacks and names, against programs whose waits are known.
import assert from "node:assert/strict";
import fs from "node:fs";

import { withProgram } from "../support/processes.js";
import {
	assertNear,
	BINARY,
	clamp,
	Folded,
	program,
	ROOT,
	SANITIZED,
	scratch,
	succeed,
} from "../support/product.js";
import {
	asleep,
	completeShare,
	GUEST,
	HOOKS,
	live,
	notApplicable,
	offeredHooks,
	onHost,
	ownAccounts,
	record,
	recordEveryWait,
	reportOf,
	timing,
	under,
	UNSAMPLED,
} from "./live.js";

for (const hook of HOOKS.filter((each) => !offeredHooks().includes(each)))
	notApplicable(`the tests through ${hook}`, "this kernel lacks that hook");

for (const hook of offeredHooks()) {
	live(
		timing(`each call site agrees with the program's own clock, through ${hook}`),
		async (t) => {
			const recording = await recordEveryWait([
				...UNSAMPLED,
				"--hook",
				hook,
				"--",
				program("known_waits"),
				program("first.so"),
			]);
			const accounts = ownAccounts(recording.printed);
			assert.equal(accounts.length, 10);
			for (const { site, us } of accounts) {
				// A disk's waits can be so short that the cost of a switch shows.
				const waits =
					site === "site_fsync"
						? recording.details
								.filter((detail) => detail.reason === "disk")
								.reduce((sum, detail) => sum + detail.count, 0)
						: 0;
				const measured = recording.sum(under(site));
				const byCpuClock = recording.printed.match(`by-cpu-clock ${site} (.*)`)[1] / 1000;
				// switch-out takes the stack after the wait has begun, and before the task clock stops. The
				// CPU clock counts that as waiting, as we do, but stolen time too: the truth lies between.
				// So it does under emulation, where a switch itself takes long.
				const truth = hook === "switch-out" || GUEST ? clamp(measured, us, byCpuClock) : us;
				t.diagnostic(
					`${site}: ${measured} µs; ${us} by its task clock, ${byCpuClock} by its CPU clock`,
				);
				assertNear(measured, truth, Math.max(us * (GUEST ? 0.2 : 0.02), waits * 20), site);
			}
			// The rest is exec and the dynamic loader, which are slow under emulation.
			assert.ok(completeShare(recording) > (GUEST ? 0.9 : 0.99), recording.text);
			// On arm64, preemption can land where glibc's tables are wrong or missing.
			const truncated =
				process.arch === "arm64" ? /\[truncated\](?!.*\[preempted\])/ : /\[truncated\]/;
			assert.deepEqual(
				recording.stacks.filter(({ text }) => truncated.test(text)),
				[],
			);
			for (const [site, whole] of [
				["site_deep", /;main;(descend;){200}site_deep;/],
				["site_deeper", /;main;(descend;){600}site_deeper;/],
				["site_handler", /;main;raise_signal;raise;.*\[signal\];site_handler;/],
				["site_library", /;site_library;plugin_entry;nap_in_first;/],
			]) {
				assert.ok(recording.sum(whole) > asleep(160000), site);
			}
			assert.doesNotMatch(
				recording.text,
				/bpf_|__traceiter|finish_task_switch|__nptl_death_event/,
			);
		},
	);

	live(
		`threads that deadlocked before the recording show its whole length, through ${hook}`,
		() =>
			withProgram(program("planted"), ["deadlock"], ({ pid }) => {
				const recording = record(["--hook", hook, "-p", pid, "-d", "500ms"]);
				assertNear(
					recording.sum(/^left;.*;lock_one_way;pthread_mutex_lock;.*futex/),
					500000,
					1,
				);
				assertNear(
					recording.sum(/^right;.*;lock_other_way;pthread_mutex_lock;.*futex/),
					500000,
					1,
				);
				assert.ok(completeShare(recording) > 0.999);
			}),
	);
}

live("threads that hang on kernel locks have the frames and the reason of a lock", () =>
	withProgram(program("kernel_locks"), [], ({ pid }) => {
		const recording = record(["-p", pid, "-d", "200ms"]);
		const scheduler = /;schedule(_\w+)?_\[k\];__schedule_\[k\]$|rt_mutex_schedule/;
		for (const [thread, lock] of [
			["inode", /;(rwsem_down_write_slowpath|rwbase_write_lock)[.\w]*_\[k\];/],
			["position", /;\w*mutex_(lock|slowlock)[.\w]*_\[k\];/],
		]) {
			const { text } = recording.stacks.find((each) => each.text.startsWith(`${thread};`));
			assert.match(text, /;write_byte;.*;ksys_write_\[k\];/);
			assert.match(text, lock);
			assert.match(text, scheduler);
			assert.equal(reportOf(recording, "--thread", thread).findings[0].reason, "lock");
		}
	}),
);

live("an open wait has the very frames that it has when it ends", () =>
	withProgram(program("reasons"), [], ({ pid }) => {
		const recording = record([
			"-p",
			pid,
			"-d",
			0.5,
			"--no-children",
			"--state",
			"S",
			"--exact",
		]);
		for (const thread of ["poll", "select", "sleep"]) {
			const stacks = recording.stacks.filter(({ text }) => text.startsWith(`${thread};`));
			assert.equal(stacks.length, 1, stacks.map(({ text }) => text).join("\n"));
		}
	}),
);

live("the collector has no memory errors", () => {
	const recording = record(
		["--per-thread", "--", program("known_waits"), program("first.so")],
		SANITIZED,
	);
	assert.ok(recording.sum(/^partner-\d+;/) > 300000);
});

live("once its unwind rules are cached, a stack is unwound in the kernel", () => {
	// Each place where it is preempted is a new rule, and under emulation there are many.
	const { cost } = record([
		"--exact",
		"--state",
		"S",
		"--",
		program("timers"),
		"closed",
		GUEST ? 3000 : 500, // there, learning the rules takes dozens of waits
	]).recording;
	assert.ok(
		cost.captures > (GUEST ? 200 : 500) && cost.misses < cost.captures / 10,
		JSON.stringify(cost),
	);
});

for (const [mode, what, stack] of [
	["moved", "code moved to anonymous memory", /;main;nap;usleep;/],
	["generated", "generated code", /;main;call_generated_code;\[anon\]\+0x\w+;nap;/],
	["rbx", "a frame that no kernel rule can express", /;main;call_through_rbx;nap;/],
	["vfork", "vfork", /;main;wait_in_vfork;vfork;/],
	[
		"altstack",
		"a handler on another stack",
		/;signal_on_other_stack;.*\[signal\];on_signal;nap;/,
	],
	["vdso", "the vdso", /;spin_in_vdso;clock_gettime;.*\[preempted\]$/],
]) {
	live(`a stack is complete through ${what}`, () => {
		const recording = record(["--", program("odd_code"), mode]);
		assert.ok(recording.sum(stack) > 85000, recording.text);
		assert.ok(completeShare(recording) > 0.85, recording.text);
	});
}

// Each such stack wakes the recorder, which preempts the thread: another wait, with another such stack.
live(timing("threads whose stacks only the recorder can finish get on, on its CPU"), () => {
	const file = scratch("one-cpu.folded");
	const recorder = [BINARY, "record", "--exact", "-d", 10, "-o", file];
	const alwaysPreempted = ["chrt", "--idle", 0, program("odd_code"), "rbx-threads"];
	succeed("taskset", ["1", ...recorder, "--", ...alwaysPreempted]);
	const recording = new Folded(fs.readFileSync(file, "utf8"));
	const sleeps = 40;
	assert.equal(
		recording.count(/;call_through_rbx;nap;.*;do_nanosleep_\[k\];[^;]*;[^;]*$/),
		sleeps,
	);
	assert.ok(recording.count(/^napper;/) < 5 * sleeps, `${recording.count(/^napper;/)} waits`);
});

live("a library loaded in the place of another gets its own names", () => {
	const recording = record([
		"--",
		program("odd_code"),
		"reload",
		program("first.so"),
		program("other.so"),
	]);
	assert.equal(new Set(recording.printed.match(/^at .*/gm)).size, 1);
	const [first, other] = ownAccounts(recording.printed).map(({ us }) => us);
	// Loading the two takes time too, and much of it under emulation.
	const asleep = recording.sum(under("usleep"));
	assertNear(recording.sum(under("nap_in_first")) / asleep, first / (first + other), 0.1);
	assertNear(recording.sum(under("nap_in_other")) / asleep, other / (first + other), 0.1);
});

live("programs that exit before their stacks are read keep their names", () => {
	const recording = record([
		"--exact",
		"--",
		"sh",
		"-c",
		"for i in $(seq 100); do sleep 0.001; done",
	]);
	assert.ok(
		recording.sum(/^sleep;[^;]+;__libc_start_main;.*;clock_nanosleep;/) >= asleep(100000),
		recording.text,
	);
});

/** Records that many programs, each a file of its own, with few descriptors. */
function recordPrograms(count, bytes) {
	const folder = fs.mkdtempSync(scratch("programs-"));
	for (let i = 0; i < count; i++) {
		fs.copyFileSync("/bin/sleep", `${folder}/nap${i}`);
		if (bytes) fs.truncateSync(`${folder}/nap${i}`, bytes);
	}
	const script = `ulimit -n 160; "$0" record -q --exact --format recording -- sh -c 'for nap in ./nap*; do $nap 0.001; done'`;
	return new Folded(succeed("sh", ["-c", script, BINARY], { cwd: folder }).stdout);
}

onHost("more programs than we have descriptors all keep their stacks", () => {
	const recording = recordPrograms(200);
	const whole = /^nap\d+;[^;]+;__libc_start_main;.*;clock_nanosleep;/;
	const named = recording.stacks.filter(({ text }) => whole.test(text));
	assert.equal(new Set(named.map(({ text }) => text.split(";")[0])).size, 200);
	assert.equal(recording.recording.warnings, undefined);
});

onHost("if those are too large to copy, the limit is named as the cause", () => {
	const { warnings } = recordPrograms(200, 5e6).recording;
	assert.match(String(warnings), /frames in \d+ files, such as .*only 160 files.*ulimit -n/);
});

function copyOf(name, copy) {
	fs.copyFileSync(program(name), scratch(copy));
	return scratch(copy);
}

const napping = (file, change = () => {}) =>
	withProgram(file, [], ({ pid }) => {
		change();
		return record(["-p", pid, "-d", "200ms"]);
	});

live(
	"a stripped file gives offsets, never a neighbour's name; a debug link gives names",
	async () => {
		const file = copyOf("odd_code", "stripped");
		const start = /^0*(\w+) t nap$/m.exec(succeed("nm", [file]).stdout)[1];
		succeed("objcopy", ["--only-keep-debug", file, scratch("elsewhere.debug")]);
		succeed("objcopy", ["--strip-all", "--keep-symbol=main", file]);
		assert.ok(
			(await napping(file)).share(new RegExp(`;main;stripped\\+0x${start};usleep;`)) > 0.9,
		);

		succeed("objcopy", [`--add-gnu-debuglink=${scratch("elsewhere.debug")}`, file]);
		assert.ok((await napping(file)).share(/;main;nap;usleep;/) > 0.9);

		fs.copyFileSync(program("lengths"), scratch("elsewhere.debug"));
		assert.ok((await napping(file)).share(/;main;stripped\+0x/) > 0.9);

		fs.rmSync(scratch("elsewhere.debug"));
		succeed("mkfifo", [scratch("elsewhere.debug")]);
		assert.ok((await napping(file)).share(/;main;stripped\+0x/) > 0.9);
	},
);

live("a deleted file keeps its names", async () => {
	const file = copyOf("odd_code", "deleted");
	assert.ok((await napping(file, () => fs.rmSync(file))).share(/;main;nap;usleep;/) > 0.9);
});

for (const [what, offset, bytes] of [
	["point nowhere", 0x28, [255, 255, 255, 255, 255, 127, 0, 0]],
	["are too many", 0x3c, [255, 255]],
	["number zero", 0x3c, [0, 0]],
]) {
	live(`a file whose section headers ${what} loses only its names`, async () => {
		const file = copyOf("odd_code", "damaged");
		const content = fs.readFileSync(file);
		content.set(bytes, offset);
		fs.writeFileSync(file, content);
		const recording = await napping(file);
		assert.ok(recording.share(/;damaged\+0x\w+;usleep;/) > 0.9, recording.text);
		assert.ok(completeShare(recording) > 0.9, recording.text);
	});
}

live("C++ names are demangled, and tables in .debug_frame are followed", async () => {
	const source =
		"#include <unistd.h>\nnamespace shop { template <class T> struct Till { [[gnu::noipa]] int wait(T t) { return usleep(t) + 1; } }; }\nint main() { return !shop::Till<int>().wait(50000); }";
	succeed(
		"g++",
		[
			"-O2",
			"-g",
			"-fno-exceptions",
			"-fno-asynchronous-unwind-tables",
			"-o",
			scratch("till"),
			scratch("till.cc", source),
		],
		{ cwd: ROOT },
	);
	assert.ok(
		record(["--", scratch("till")]).sum(/^till;_start;.*;main;shop::Till<int>::wait;usleep;/) >=
			50000,
	);
});

live("a hostile thread name stays one frame", () => {
	const recording = record(["-U", "--", program("odd_code"), "named", "#a;b\n\x1b <x> 7"]);
	assert.ok(recording.sum(/^\\x23a:b\\x0a\\x1b <x> 7;_start;/) >= asleep(100000), recording.text);
});
