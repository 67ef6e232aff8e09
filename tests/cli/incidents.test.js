// The incidents' saved recordings are judged as their labels say. This needs no privilege.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { CASES, judge, leadOf, PRODUCTION_CASES, readCases } from "../incidents/labels.js";
import { findingsOf } from "../support/product.js";

/** Incidents whose first finding is not yet the one that the label asks for. */
const KNOWN_MISSES = ["rust-tokio-async-mutex"];
const PRODUCTION_KNOWN_MISSES = ["async-tokio-rwlock"];

const fileOf = ({ name }) => `${name}.folded.gz`;

function replay(set, cases, knownMisses) {
	const labels = readCases(cases);
	const recordings = path.join(cases, "../recordings");

	test(`each ${set} case has a recording, and each recording a case`, () => {
		assert.deepEqual(fs.readdirSync(recordings).sort(), labels.map(fileOf).sort());
	});

	test(`each known miss of the ${set} set is an incident`, () => {
		const incidents = labels.filter(({ isControl }) => !isControl).map(({ name }) => name);
		for (const name of knownMisses) assert.ok(incidents.includes(name), name);
	});

	for (const label of labels) {
		const [claim, expected] = knownMisses.includes(label.name)
			? ["is a known miss, but gets no all-clear and does not blame the CPU", "wrong"]
			: [
					label.isControl
						? "has no finding, and a calm headline"
						: "leads with its cause",
					"right",
				];

		test(`${label.name} ${claim}`, () => {
			const report = findingsOf(path.join(recordings, fileOf(label)));
			const verdict = judge(label, report);
			assert.equal(verdict, expected, `${verdict}, not ${expected}: ${leadOf(report)}`);
		});
	}
}

replay("simple", CASES, KNOWN_MISSES);
replay("production", PRODUCTION_CASES, PRODUCTION_KNOWN_MISSES);
