// How often a 10% gate fails on identical code, and how often on a planted regression of 25%.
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
		succeed("bash", [path.join(ROOT, "tests/incidents/gate_run.sh"), BINARY, file], {
			env: { ...process.env, SERVICE: service, BUSY: busy, DELAY_MS: delay },
		});
	return file;
}

const fails = (before, after) =>
	execute(BINARY, ["diff", before, after, "--fail-above", "10%", "--format", "text"]).status ===
	3;

export function gate() {
	const lines = [];
	for (const service of ["cpp", "flask"]) {
		for (const busy of [0, 1]) {
			let [alarms, caught, last] = [0, 0, recordRun(service, busy, 20, 0)];
			for (let number = 1; number <= ROUNDS * 2; number++) {
				const same = recordRun(service, busy, 20, number);
				alarms += fails(last, same);
				if (number % 2) caught += fails(same, recordRun(service, busy, 25, number));
				last = same;
			}
			lines.push(
				`${service}${busy ? ", beside a busy loop" : ""}: identical code failed ${alarms} of ${ROUNDS * 2}, the regression ${caught} of ${ROUNDS}`,
			);
		}
	}
	report("A gate of 10%, with one run of 5 s a side", lines);
}
