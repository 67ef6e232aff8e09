// A CPU limit, and a whole system's timeline.
import assert from "node:assert/strict";
import os from "node:os";

import { live, offeredHooks, record, reportOf } from "../live/live.js";
import { program, scratch, succeed } from "../support/product.js";
import { inCgroup, makeCgroup } from "./guest.js";

for (const hook of offeredHooks()) {
	live(`under a CPU limit the reason is throttled, through ${hook}`, () => {
		const folder = makeCgroup(`quota-${hook}`, { "cpu.max": "10000 100000" });
		const report = reportOf(
			record(["--hook", hook, "--", ...inCgroup(folder, program("timed"), "spin", 2)]),
		);
		assert.equal(report.findings[0].reason, "throttled");
		assert.match(report.headline, /lack of CPU quota/);
	});
}

live("a whole system's OTF2 trace has a location for each CPU", () => {
	record(["-a", "--timeline", "-d", 0.5, "-o", scratch("system.otf2")]);
	const { stdout, stderr } = succeed("otf2-print", ["-A", scratch("system.otf2")]);
	assert.equal(stderr, "");
	assert.doesNotMatch(stdout, /INVALID/);
	for (const name of [...os.cpus().map((_, cpu) => `cpu ${cpu}`), "preempted threads"])
		assert.match(stdout, new RegExp(`^LOCATION .*Name: "${name}"`, "m"));
	assert.match(stdout, /^CALLING_CONTEXT_LEAVE .* running" .*\n.*"preempted" <0>; UINT8; [01]/m);
});
