// Other languages' functions, by name. PYTHONS, JAVAS and GO_PROGRAMS list more to try.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { withProgram } from "../support/processes.js";
import { BINARY, Folded, program, ROOT, SANITIZED, scratch, succeed } from "../support/product.js";
import { GUEST, live, onHost, record, reportOf, UNSAMPLED } from "./live.js";

const source = (name) => `${ROOT}tests/programs/runtimes/${name}`;
const listed = (variable, first) => [first, ...(process.env[variable]?.split(" ") ?? [])];
const PYTHONS = listed("PYTHONS", "/usr/bin/python3");
const JAVA = ["-cp", program(""), "Journal", 600];
// A perf map knows nothing of inlining, so an inlined method counts as its caller.
const NOT_INLINED = "-XX:CompileCommand=dontinline,Journal::*";
const NODE = [
	"--interpreted-frames-native-stack",
	"--no-logfile-per-isolate",
	"--logfile=/dev/null",
	source("journal.js"),
	600,
];

/** The warnings too. A process's perf map goes when it does. */
const recordRunning = (command, args, options = [], before = () => {}) =>
	withProgram(command, args, async ({ pid }) => {
		try {
			before(pid);
			await sleep(100);
			const { stdout, stderr } = succeed(GUEST ? BINARY : SANITIZED, [
				"record",
				"-q",
				"-p",
				pid,
				"-d",
				GUEST ? 4 : 1,
				...UNSAMPLED,
				...options,
			]);
			return Object.assign(new Folded(stdout), {
				file: scratch("running.folded", stdout),
				stderr,
			});
		} finally {
			for (const name of [`perf-${pid}.map`, `.java_pid${pid}`])
				fs.rmSync(`/tmp/${name}`, { force: true });
		}
	});

const CASES = [
	...PYTHONS.map((python) => [
		python,
		[source("journal.py"), 600],
		"write_journal (journal.py)",
		/;<module> \(journal.py\);.*\(asyncio\/events.py\);.*handle_order \(journal.py\);(.*;)?entries \(journal.py\);(.*;)?write_journal \(journal.py\);/,
	]),
	...listed("JAVAS", "java").map((java) => [
		java,
		["-XX:+PreserveFramePointer", NOT_INLINED, ...JAVA],
		"Journal.writeJournal",
		/;Journal.main_\[j\];Journal.handleOrder_\[j\];Journal.writeJournal_\[j\];/,
		["--jit-map"],
	]),
	[
		process.execPath,
		["--perf-basic-prof", ...NODE],
		"writeJournal (journal.js)",
		/;uv_run;.*;handleOrder \(journal.js\)_\[j\];writeJournal \(journal.js\)_\[j\];/,
	],
	...listed("GO_PROGRAMS", program("journal_go")).map((go) => [
		go,
		[600],
		"main.writeJournal",
		/;runtime.goexit;runtime.main;main.main;main.handleOrder;main.writeJournal;/,
	]),
	[
		program("journal_rust"),
		[600],
		"journal::write_journal",
		/;journal::main;journal::handle_order;journal::write_journal;/,
	],
	[
		program("journal_cxx"),
		[600],
		"shop::write_journal",
		/;main;shop::handle_order;shop::write_journal;/,
	],
];

for (const [command, args, name, callers, options] of CASES) {
	(/python|_go/.test(command) ? live : onHost)(
		`the first finding in ${command.replace(ROOT, "")} is ${name}`,
		async (t) => {
			const recording = await recordRunning(command, args, options);
			const synced = new Folded(
				recording.stacks
					.filter(({ text }) => /_sys_fsync/.test(text))
					.map(({ text, weight }) => `${text} ${weight}`)
					.join("\n"),
			);
			const finding = reportOf(recording).findings.find(
				({ reason }) => reason !== "preempted",
			);
			t.diagnostic(
				`${synced.share(callers)} of the syncs has the right callers; ${1 - recording.share(/\[truncated\]/)} of all time is complete`,
			);
			assert.deepEqual(
				[finding.function, finding.reason, recording.stderr],
				[name, "disk", ""],
			);
			assert.ok(synced.share(callers) >= 0.95, synced.text.slice(0, 3000));
		},
	);
}

for (const python of PYTHONS) {
	live(`threads of ${python} that compute wait for the GIL`, () => {
		const { findings, reasons } = reportOf(
			record(["--", python, source("journal.py"), 1, "gil"]),
		);
		assert.ok(reasons.gil.stall_total > (GUEST ? 1e5 : 5e5));
		assert.match(
			findings.find(({ reason }) => reason === "gil").function,
			/^(crunch|<genexpr>).* \(journal.py\)$/,
		);
	});

	live(`a thread of ${python} that was blocked before has its Python stack`, async () => {
		const recording = await recordRunning(
			python,
			[source("journal.py"), 600, "stuck"],
			["-d", 0.2],
		);
		assert.equal(
			recording.sum(/;<module> \(journal.py\);(.*;)?wait_für_größe \(journal.py\);/),
			200000,
		);
		assert.equal(
			recording.sum(
				/;idle \(journal.py\);(.*;)?Queue.get \(queue.py\);|;idle \(journal.py\);.*;get \(queue.py\);/,
			),
			8 * 200000,
		);
	});
}

live("a launched script's only wait has its Python stack, and so has a forked child's", () => {
	const script =
		"import os, time\ndef parent(): time.sleep(.2)\ndef child(): time.sleep(.1)\nparent() if os.fork() else child()";
	const recording = record([...UNSAMPLED, "--", PYTHONS[0], "-c", script]);
	// A timer is set a little before its thread leaves the CPU.
	assert.ok(recording.sum(/;parent \(<string>\);/) >= 190000, recording.text);
	assert.ok(recording.sum(/;child \(<string>\);/) >= 90000, recording.text);
});

live("a Python of an unknown version has native stacks, and one line says so", async () => {
	fs.copyFileSync(PYTHONS[0], scratch("python3.99"));
	const recording = await recordRunning(
		scratch("python3.99"),
		[source("journal.py"), 600, "stuck"],
		["-d", 0.1],
	);
	assert.match(
		recording.stderr,
		/^offcpu-flame: warning: python3.99 is a Python whose frames we cannot read.*\n$/,
	);
	assert.ok(recording.share(/_PyEval_EvalFrameDefault/) > 0.9 && !recording.sum(/\.py\)/));
});

live(
	"a stripped Go program's stacks go through cgo, and its runtime's threads are idle",
	async () => {
		const recording = await recordRunning(program("journal_go"), [600]);
		assert.ok(
			recording.sum(
				/;runtime.goexit;runtime.main;main.main;main.pause;.*runtime.asmcgocall;.*;usleep;/,
			) >
				0.9 * recording.sum(/;usleep;/),
			recording.text,
		);
		assert.deepEqual(
			reportOf(recording).findings.filter(
				(finding) =>
					!["preempted", "lock"].includes(finding.reason) &&
					!finding.function?.startsWith("main."),
			),
			[],
		);
	},
);

onHost("Java and Node say which flags they lack", async () => {
	assert.match(
		(await recordRunning("java", ["-Xcomp", "-XX:TieredStopAtLevel=1", ...JAVA])).stderr,
		/Java process \d+: .*-XX:\+PreserveFramePointer\n.*no names; add --jit-map/,
	);
	assert.match(
		(await recordRunning(process.execPath, NODE)).stderr,
		/Node process \d+: .*--perf-basic-prof --interpreted-frames-native-stack/,
	);
});

onHost("--jit-map names compiled methods", async () => {
	const flags = ["-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:-Inline", "-XX:+PreserveFramePointer"];
	const recording = await recordRunning("java", [...flags, ...JAVA], ["--jit-map"]);
	assert.ok(
		recording.sum(/;Journal.handleOrder_\[j\];Journal.writeJournal_\[j\];/) >
			0.95 * recording.sum(/_sys_fsync/),
	);
	assert.doesNotMatch(recording.text, /Journal.writeJournal_\[j\];\[anon\]/);
});

onHost("a jitdump file gives names", async () => {
	const recording = await recordRunning("sh", [
		"-c",
		'cd "$0" && exec "$@"',
		scratch(""),
		process.execPath,
		"--perf-prof",
		...NODE,
	]);
	assert.ok(
		recording.sum(/;writeJournal \(journal.js\)_\[j\];/) > 0.95 * recording.sum(/_sys_fsync/),
	);
});

onHost(
	"a map that another user could have written, or that has no readable line, gives a warning and no name",
	async () => {
		const everything = "0 ffffffffffff planted\n";
		for (const [text, mode, owner, warning] of [
			[everything, 0o666, 0, /another user/],
			[everything, 0o644, 65534, /another user/],
			["hello\n", 0o644, 0, /nothing that can be read/],
		]) {
			const recording = await recordRunning(process.execPath, NODE, ["-d", 0.2], (pid) => {
				fs.writeFileSync(`/tmp/perf-${pid}.map`, text);
				fs.chmodSync(`/tmp/perf-${pid}.map`, mode);
				fs.chownSync(`/tmp/perf-${pid}.map`, owner, owner);
			});
			assert.match(recording.stderr, warning);
			assert.doesNotMatch(recording.text, /planted/);
		}
	},
);
