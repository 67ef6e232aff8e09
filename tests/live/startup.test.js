// How the recorder loads its programs, and at which priority it does what.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

import { Background, withProgram } from "../support/processes.js";
import { BINARY, program, scratch, succeed } from "../support/product.js";
import { live, onHost, startRecording, storm } from "./live.js";

const DRAINING_NICENESS = -15;

live("the programs are verified in parallel, with no second try", () => {
	const { stderr } = succeed(BINARY, ["record", "-v", "-o", "/dev/null", "--", "true"]);
	assert.match(stderr, /loading in parallel: done\nhook \S+: attached/);
});

/** Runs the recorder under a parent that never reaps it, so that its niceness outlasts it. */
async function nicenessAtExit(args) {
	const script = '"$@" & echo $!; exec sleep 600';
	const parent = new Background("sh", ["-c", script, "sh", BINARY, "record", ...args]);
	try {
		const pid = Number((await parent.says(/^\d+$/m))[0]);
		for (let tries = 0; !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8")); tries++) {
			assert.ok(tries < 6000, "the recorder did not end");
			await sleep(50);
		}
		return { niceness: os.getPriority(pid), said: (await parent.says(/^\D[^]*/m))[0] };
	} finally {
		await parent.stop();
	}
}

live("it has the priority for draining while it records, and neither before nor after", () =>
	withProgram(program("planted"), ["sleep"], async ({ pid }) => {
		// This fails once the programs are loaded.
		const loading = await nicenessAtExit(["-p", pid, "--stats-dir", "/dev/null/stats"]);
		assert.match(loading.said, /\/dev\/null\/stats/);
		assert.ok(loading.niceness > DRAINING_NICENESS, `loaded at ${loading.niceness}`);

		const recorder = await startRecording(["-p", pid, "-d", "5m"]);
		const recording = os.getPriority(recorder.pid);
		await recorder.stop("SIGINT");
		assert.equal(recording, DRAINING_NICENESS);

		const file = scratch("built.folded");
		const building = await nicenessAtExit(["-p", pid, "-d", 0.1, "-o", file]);
		assert.ok(fs.existsSync(file), building.said);
		assert.ok(building.niceness > DRAINING_NICENESS, `built at ${building.niceness}`);
	}),
);

onHost(storm("it starts and ends beside 2,000 busy threads, before they do"), async () => {
	const crowd = new Background(program("storm"), [2000, 120]);
	try {
		succeed(BINARY, ["record", "-q", "-p", crowd.pid, "-d", 1, "-o", "/dev/null"]);
		assert.match(fs.readFileSync(`/proc/${crowd.pid}/status`, "utf8"), /^Threads:\s+200\d$/m);
	} finally {
		await crowd.stop();
	}
});
