// A PID that comes back as another program.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { live, startRecording } from "../live/live.js";
import { Background } from "../support/processes.js";
import { Folded, program } from "../support/product.js";
import "./guest.js";

live("a reused PID is not traced in the place of the one that has gone", async () => {
	const [gone, staying] = [new Background("sleep", [60]), new Background("sleep", [60])];
	const recorder = await startRecording(["-p", `${gone.pid},${staying.pid}`]);
	await gone.stop();
	fs.writeFileSync("/proc/sys/kernel/ns_last_pid", String(gone.pid - 1));
	const stranger = new Background(program("planted"), ["deadlock"]);
	await stranger.says(/ready/);
	await sleep(300);
	await staying.stop();
	assert.equal(await recorder.ended, 0);
	await stranger.stop();
	assert.equal(stranger.pid, gone.pid);
	assert.equal(new Folded(recorder.stdout).share(/^sleep;/), 1);
});
