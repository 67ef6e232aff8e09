// What is said of saved recordings in which other processes were followed.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { ROOT, findingsOf, run, scratch } from "../support/product.js";

const recording = (name) => path.join(ROOT, "tests/incidents", `${name}.folded.gz`);
const lead = (name) => findingsOf(recording(name)).findings[0];

test("a row lock is followed through a pooler, to the client that keeps its transaction open", () => {
	const { callees, sentence } = lead("production/recordings/tiers-idle-transaction-postgres");

	assert.deepEqual(
		callees.map(({ kind, process }) => [kind, process.split(" ")[0]]),
		[
			["proxy", "pgbouncer"],
			["cause", "postgres"],
		],
	);
	assert.match(sentence, /row lock.*its client, python3 \(PID \d+\), which sleeps in.*stocktake/);
});

test("a lock's holder that waits for its child is not named as that child", () => {
	assert.match(
		lead("production/recordings/tiers-cron-file-lock").sentence,
		/its holder, flock \(PID.*its child, curl \(PID/,
	);
	assert.match(lead("production/recordings/job-build-cargo-lock").sentence, /its holder, cargo /);
});

test("an answer that comes in parts is not taken for another client's", () => {
	const { sentence } = lead("recordings/rsync-slow-daemon");

	assert.match(sentence, /spent in rsync \(PID \d+\)\. It waits in a sleep/);
	assert.doesNotMatch(sentence, /other clients/);
});

test("no client is suspected of holding a lock whose owner is known", () => {
	assert.doesNotMatch(lead("recordings/java-deadlock").sentence, /could hold it/);
});

test("a diff follows a call that only its slower side had to follow", () => {
	const sides = ["healthy-tiers-flask", "tiers-cron-file-lock"].map((name) =>
		scratch(
			`${name}.folded`,
			run(["render", "--format=recording", recording(`production/recordings/${name}`)])
				.stdout,
		),
	);
	const quick = fs.readFileSync(sides[0], "utf8").replace(/^.*"metric":"followed.*\n/gm, "");
	const { findings } = JSON.parse(
		run(["diff", scratch("quick.folded", quick), sides[1], "--format=json"]).stdout,
	);
	assert.match(findings[0].sentence, /spent in uwsgi .* It waits for a lock in read_prices/);
});
