// Fresh recordings of the test programs, one for each way of recording.
import fs from "node:fs";
import path from "node:path";

import { execute, Folded, program, ROOT, scratch, succeed } from "../support/product.js";

const JOURNAL = path.join(ROOT, "tests/programs/runtimes/journal.py");
const RECORDINGS = {
	waits: ["--", program("known_waits"), program("first.so")],
	causes: ["--wakers", "--peers", "-d", 1, "--", program("held")],
	events: ["--events", "iobandwidth", "--", program("known_io"), "calls", scratch("")],
	timeline: ["--timeline", "--wall", "--", program("timed"), "mixed", 0.5],
	sampled: ["--", program("storm"), 4, 1],
	perf: ["--backend", "perf", "--", program("timed"), "naps", 0.3],
	proc: ["--backend", "proc", "--", program("timed"), "naps", 0.3],
	python: ["--", "/usr/bin/python3", JOURNAL, 0.3],
};

/** Returns the files, or none where tracing is not permitted. */
export function recordWith(binary, folder) {
	if (execute(binary, ["record", "--backend", "bpf", "--", "true"]).status === 77) {
		console.log(`${binary} may not trace, so only saved files are compared.`);
		return [];
	}
	fs.mkdirSync(folder, { recursive: true });
	return Object.entries(RECORDINGS).map(([name, args]) => {
		const file = path.join(folder, `${name}.folded`);
		succeed(binary, ["record", "-q", "-o", file, ...args]);
		return file;
	});
}

const pathsIn = (value, prefix) =>
	value?.constructor === Object
		? Object.entries(value).flatMap(([key, inner]) => pathsIn(inner, `${prefix}.${key}`))
		: [prefix];

/** Such as "recording.losses.ring_full". The keys of `states` and `files` are data. */
export const keysOf = (files) =>
	new Set(
		files
			.flatMap((file) => new Folded(fs.readFileSync(file, "utf8")).details)
			.flatMap((detail) => pathsIn(detail, detail.type))
			.map((key) => key.replace(/(?<=\.(states|files))\..*/, "")),
	);
