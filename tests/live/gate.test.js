// --fail-above on real recordings. GATE_ROUNDS sets how many times each is tried.
import assert from "node:assert/strict";

import { BINARY, execute, program, scratch, succeed } from "../support/product.js";
import { onHost, record, timing } from "./live.js";

const ROUNDS = Number(process.env.GATE_ROUNDS ?? 2);

function timers(pace, microseconds) {
	const { file, printed } = record(["--", program("timers"), pace, microseconds]);
	return { file, jobs: /jobs (\d+)/.exec(printed)[1] };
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
	onHost(timing(`at a ${pace} pace, the same program passes and a 30% regression fails`), () => {
		for (let round = 0; round < ROUNDS; round++) {
			const [base, same, slower] = [
				timers(pace, 10000),
				timers(pace, 10000),
				timers(pace, 13000),
			];
			const against = (other) =>
				gate(
					base,
					other,
					...(pace === "closed" ? ["--ops", `${base.jobs},${other.jobs}`] : []),
				);
			assert.equal(against(same).status, 0, against(same).stdout);
			assert.equal(against(slower).status, 3, against(slower).stdout);
			if (pace === "closed")
				assert.match(
					gate(base, slower).stderr,
					/mean wait in a sleep in do_job.*while its rate fell/,
				);
		}
	});
}

for (const [change, options] of [
	["renaming the function that waits", ["--redefine-sym", "do_job=perform_task"]],
	["stripping the program", ["--strip-all"]],
]) {
	onHost(timing(`${change} is no change, but a regression beside it is`), () => {
		succeed("objcopy", [...options, program("timers"), scratch("timers")]);
		const base = timers("fixed", 10000);
		const [same, slower] = [10000, 15000].map((microseconds) =>
			record(["--", scratch("timers"), "fixed", microseconds]),
		);
		for (const { status, stdout } of [gate(base, same), gate(same, base)]) {
			assert.equal(status, 0, stdout);
			assert.doesNotMatch(stdout, /New:|Removed:|Grew:/);
			assert.match(stdout, /matched to others whose frames differ/);
		}
		assert.equal(gate(base, slower).status, 3);
		assert.match(gate(base, slower).stdout, /Grew: /);
	});
}
