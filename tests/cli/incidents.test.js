// The incidents' saved recordings are judged as their labels say. This needs no privilege.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { judge, leadOf, readCases } from "../incidents/labels.js";
import { ROOT, findingsOf } from "../support/product.js";

const RECORDINGS = path.join(ROOT, "tests/incidents/recordings");

/** Incidents whose first finding is not yet the one that the label asks for. */
const KNOWN_MISSES = ["rust-tokio-async-mutex"];

const labels = readCases();
const fileOf = ({ name }) => `${name}.folded.gz`;

test("each case has a recording, and each recording a case", () => {
	assert.deepEqual(fs.readdirSync(RECORDINGS).sort(), labels.map(fileOf).sort());
});

test("each known miss is an incident", () => {
	const incidents = labels.filter(({ isControl }) => !isControl).map(({ name }) => name);
	for (const name of KNOWN_MISSES) assert.ok(incidents.includes(name), name);
});

for (const label of labels) {
	const [claim, expected] = KNOWN_MISSES.includes(label.name)
		? ["is a known miss, but gets no all-clear and does not blame the CPU", "wrong"]
		: [
				label.isControl ? "has no finding, and a calm headline" : "leads with its cause",
				"right",
			];

	test(`${label.name} ${claim}`, () => {
		const report = findingsOf(path.join(RECORDINGS, fileOf(label)));
		const verdict = judge(label, report);
		assert.equal(verdict, expected, `${verdict}, not ${expected}: ${leadOf(report)}`);
	});
}
