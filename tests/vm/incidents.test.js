// Real incidents on an older kernel, where the exits of system calls stand in for socket tracepoints.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";

import { judge, leadOf, readCases } from "../incidents/labels.js";
import { live } from "../live/live.js";
import { BINARY, findingsOf, scratch } from "../support/product.js";

const CHOSEN = /^(postgres-(table-lock|row-lock|wal-flush|idle)|python-(gunicorn|gthread)-.*)$/;

for (const label of readCases().filter(({ name }) => CHOSEN.test(name))) {
	live(`${label.name} is judged as its label says`, (t) => {
		const recording = scratch(`${label.name}.folded`);
		const env = { ...process.env, TMPDIR: "/var/tmp" }; // a disk, which a flush waits for
		const played = spawnSync("bash", [label.file, BINARY, recording], {
			env,
			encoding: "utf8",
		});
		assert.equal(played.status, 0, played.stderr);

		const report = findingsOf(recording);
		t.diagnostic(leadOf(report));
		assert.equal(judge(label, report), "right", leadOf(report));
	});
}
