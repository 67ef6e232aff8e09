// --fail-above on real recordings. GATE_ROUNDS sets how many times each is tried.
import assert from "node:assert/strict";
import fs from "node:fs";

import { BINARY, execute, program, ROOT, scratch, succeed } from "../support/product.js";
import { onHost, record, repeatUntil, timing } from "./live.js";

const ROUNDS = Number(process.env.GATE_ROUNDS ?? 1);
const LOAD_TEST = `${ROOT}tests/programs/requests/load_test.py`;

/**
 * A run in which the machine paused is not the run that was asked for, so it is made again. One sleep
 * that is 50 ms too long rightly puts a regression of 50% within the noise.
 */
function timers(pace, microseconds, command = program("timers")) {
	const run = () => {
		const { file, printed } = record(["--", command, pace, microseconds]);
		const [, jobs, longest] = /jobs (\d+) longest (\d+)/.exec(printed);
		return { file, jobs, longest };
	};
	return repeatUntil(({ longest }) => longest <= microseconds + 10000, run);
}

const gate = (before, after, ...args) =>
	execute(BINARY, [
		"diff",
		before.file,
		after.file,
		"--format",
		"text",
		"--fail-above",
		"10%",
		...args,
	]);

for (const pace of ["fixed", "closed"]) {
	onHost(
		timing(`at a ${pace} pace, the same program passes and a 30% regression fails`),
		async () => {
			for (let round = 0; round < ROUNDS; round++) {
				const [base, same, slower] = [
					await timers(pace, 10000),
					await timers(pace, 10000),
					await timers(pace, 13000),
				];
				const against = (other) =>
					gate(
						base,
						other,
						...(pace === "closed"
							? ["--ops", `${base.jobs},${other.jobs}`]
							: ["--per-second"]),
					);
				assert.equal(against(same).status, 0, against(same).stdout);
				assert.equal(against(slower).status, 3, against(slower).stdout);
				if (pace === "closed")
					assert.match(
						gate(base, slower, "--per-second").stderr,
						/mean wait in a sleep in do_job.*while its rate fell/,
					);
			}
		},
	);
}

for (const [change, options] of [
	["renaming the function that waits", ["--redefine-sym", "do_job=perform_task"]],
	["stripping the program", ["--strip-all"]],
]) {
	onHost(timing(`${change} is no change, but a regression beside it is`), async () => {
		succeed("objcopy", [...options, program("timers"), scratch("timers")]);
		const base = await timers("fixed", 10000);
		const same = await timers("fixed", 10000, scratch("timers"));
		const slower = await timers("fixed", 15000, scratch("timers"));
		for (const { status, stdout } of [
			gate(base, same, "--per-second"),
			gate(same, base, "--per-second"),
		]) {
			assert.equal(status, 0, stdout);
			assert.doesNotMatch(stdout, /New:|Removed:|Grew:/);
			assert.match(stdout, /matched to others whose frames differ/);
		}
		const regression = gate(base, slower, "--per-second");
		assert.equal(regression.status, 3, regression.stdout);
		assert.match(regression.stdout, /Grew: /);
	});
}

const versions = new Map();
function version(name) {
	if (!versions.has(name))
		versions.set(name, record(["--", "/usr/bin/python3", LOAD_TEST, name]));
	return versions.get(name);
}

for (const [name, status, firstLine] of [
	["crashes", 3, /^The gate failed: python3 was ended by the signal SIGSEGV/],
	["hangs", 3, /^The gate failed: 1 of 11 requests got no answer/],
	["errors", 3, /^The gate failed: 25 of 25 requests got a server error/],
	["unused", 4, /^The gate cannot tell: AFTER got no load/],
]) {
	onHost(`the version "${name}" does not pass the gate`, () => {
		const result = gate(version("base"), version(name));

		assert.equal(result.status, status, result.stdout);
		assert.match(result.stdout, firstLine);
	});
}

onHost(
	timing("health checks hide no slower handler, and a handler that only computes is one"),
	() => {
		const diluted = gate(version("base"), version("diluted"));
		const { latencies, findings } = JSON.parse(
			execute(BINARY, [
				"diff",
				version("computes").file,
				version("computes-more").file,
				"--format",
				"json",
			]).stdout,
		);

		assert.equal(diluted.status, 3, diluted.stdout);
		assert.match(diluted.stdout, /1\. Grew: waiting in a sleep in query/);
		assert.ok(
			latencies.some(
				({ handler, interval }) => handler?.startsWith("add_up") && interval[0] > 1,
			),
		);
		assert.match(findings[0].sentence, /^Grew: time on the CPU in add_up/);
	},
);

onHost(timing("the manual's recipe for CI works as it is written"), () => {
	const [, recipe] = /```sh\n([^]*?)```/.exec(
		fs.readFileSync(`${ROOT}docs/comparing.md`, "utf8"),
	);
	const commands = {
		sudo: 'exec "$@"',
		gh: 'cat "$5"',
		"load-test": `exec /usr/bin/python3 ${LOAD_TEST} "$1"`,
	};
	for (const [name, line] of Object.entries(commands))
		fs.chmodSync(scratch(name, `#!/bin/sh\n${line}\n`), 0o755);

	const { status, stdout, stderr } = execute("sh", ["-ec", recipe], {
		cwd: scratch(""),
		env: { PATH: `${scratch("")}:${ROOT}build:${process.env.PATH}`, PR: "1" },
	});

	assert.equal(status, 3, stderr);
	assert.match(stdout, /^\*\*The gate failed: the mean latency of requests went from/);
	assert.match(stdout, /1\. \*\*Grew: waiting in a sleep in `query/);
});
