// Comparing suspended tasks. All three recordings are of the incident async-asyncpg-pool.
import assert from "node:assert/strict";
import test from "node:test";

import { data, ROOT, run } from "../support/product.js";

const FAULTY = `${ROOT}tests/incidents/production/recordings/async-asyncpg-pool.folded.gz`;
const FAULTY_AGAIN = data("tasks/pool-again.folded.gz");
const FIXED = data("tasks/pool-fixed.folded.gz");

const asJson = (before, after) => run(["diff", "--format", "json", before, after]).stdout;

test("two runs of the same code differ only within the noise of their samples", () => {
	assert.deepEqual(JSON.parse(asJson(FAULTY_AGAIN, FAULTY)).findings, []);
	assert.deepEqual(JSON.parse(asJson(FAULTY, FAULTY_AGAIN)).findings, []);
});

test("a short wait for a reply does not get the peer that has most of the calls' time", () => {
	assert.doesNotMatch(asJson(FAULTY_AGAIN, FAULTY), /the database on port 18081/);
});

test("a new wait for a pool leads the diff, with its holder", () => {
	const [first] = JSON.parse(asJson(FIXED, FAULTY)).findings;
	assert.match(first.sentence, /^New: .* a connection from its pool .* a holder, place_order/);
});

test("the picture of that diff has the tasks' stacks", () => {
	const label = /Queue\.get \(asyncio\/queues\.py\) \((new|removed)\)/;
	assert.equal(label.exec(run(["diff", FIXED, FAULTY]).stdout)?.[1], "new");
	assert.equal(label.exec(run(["diff", FAULTY, FIXED]).stdout)?.[1], "removed");
});
