// How often a 10% gate does not pass identical code, and how often it fails a planted regression of 25%.
// KEEP=FOLDER keeps the recordings, and uses those that are there.
import fs from "node:fs";
import path from "node:path";

import { BINARY, ROOT, execute, scratch, succeed } from "../support/product.js";
import { report } from "./measure.js";

const ROUNDS = 5;

function recordRun(service, busy, delay, number) {
	const name = `${service}-${busy}-${delay}-${number}.folded`;
	const file = process.env.KEEP ? path.join(process.env.KEEP, name) : scratch(name);
	if (!fs.existsSync(file))
		succeed("bash", [path.join(ROOT, "tests/incidents/production/gate_run.sh"), BINARY, file], {
			env: { ...process.env, SERVICE: service, BUSY: busy, DELAY_MS: delay },
		});
	return file;
}

const statusOf = (before, after) =>
	execute(BINARY, ["diff", before, after, "--fail-above", "10%", "--format", "text"]).status;

export function gate() {
	const lines = [];
	for (const service of ["flask", "node", "computing"]) {
		for (const busy of [0, 1]) {
			let [alarms, caught, last] = [0, 0, recordRun(service, busy, 20, 0)];
			for (let number = 1; number <= ROUNDS * 2; number++) {
				const same = recordRun(service, busy, 20, number);
				alarms += statusOf(last, same) !== 0;
				if (number % 2)
					caught += statusOf(same, recordRun(service, busy, 25, number)) === 3;
				last = same;
			}
			lines.push(
				`${service}${busy ? ", beside a busy loop" : ""}: identical code did not pass ${alarms} of ${ROUNDS * 2}, the regression failed ${caught} of ${ROUNDS}`,
			);
		}
	}
	report("A gate of 10%, with one run of 5 s a side under open-loop traffic", lines);
}
