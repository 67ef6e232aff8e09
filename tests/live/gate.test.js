// --fail-above on real recordings. GATE_ROUNDS sets how many times each is tried.
import assert from "node:assert/strict";

import { BINARY, execute, program } from "../support/product.js";
import { onHost, record } from "./live.js";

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
	onHost(`at a ${pace} pace, the same program passes and a 30% regression fails`, () => {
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
