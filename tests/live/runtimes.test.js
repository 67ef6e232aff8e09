// Other languages' functions, by name. PYTHONS lists more Pythons to try.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { withProgram } from "../support/processes.js";
import { BINARY, Folded, program, ROOT, SANITIZED, scratch, succeed } from "../support/product.js";
import { GUEST, live, onHost, record, reportOf, UNSAMPLED } from "./live.js";

const source = (name) => `${ROOT}tests/programs/runtimes/${name}`;
const listed = (variable, first) => [first, ...(process.env[variable]?.split(" ") ?? [])];
const PYTHONS = listed("PYTHONS", "/usr/bin/python3");

/** The warnings too. */
const recordRunning = (command, args, options = []) =>
	withProgram(command, args, async ({ pid }) => {
		await sleep(100);
		const seconds = GUEST ? 4 : 1;
		const { stdout, stderr } = succeed(GUEST ? BINARY : SANITIZED, [
			"record",
			"-q",
			"-p",
			pid,
			"-d",
			seconds,
			...UNSAMPLED,
			...options,
		]);
		return Object.assign(new Folded(stdout), {
			file: scratch("running.folded", stdout),
			stderr,
		});
	});

const CASES = [
	...PYTHONS.map((python) => [
		python,
		[source("journal.py"), 600],
		"write_journal (journal.py)",
		/;<module> \(journal.py\);.*\(asyncio\/events.py\);.*handle_order \(journal.py\);(.*;)?entries \(journal.py\);(.*;)?write_journal \(journal.py\);/,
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

for (const [command, args, name, callers] of CASES) {
	(/python/.test(command) ? live : onHost)(
		`the first finding in ${command.replace(ROOT, "")} is ${name}`,
		async (t) => {
			const recording = await recordRunning(command, args);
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
