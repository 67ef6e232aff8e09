// Files that hold secrets are masked when they are read.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import zlib from "node:zlib";

import { asFolded, data, findingsOf, Folded, run, scratch, stackKey } from "../support/product.js";

const SESSIONS = data("versions/1/0.1.0-d86f505/sessions.folded");
const OLD = fs.readFileSync(SESSIONS, "utf8");
const SECRETS = [...new Set(OLD.match(/(?<=sess_)\w+/g)), "/home/ann", "hunter2"];
const recordingOf = (...args) =>
	new Folded(run(["render", "--format", "recording", ...args]).stdout);

for (const format of "svg html md text json recording speedscope pprof".split(" ")) {
	test(`an old recording's secrets are not in its ${format}, nor in that of a diff`, () => {
		assert.ok(SECRETS.length === 5 && SECRETS.every((secret) => OLD.includes(secret)));
		for (const command of [
			["report"],
			...(/speedscope|pprof/.test(format) ? [] : [["diff", SESSIONS]]),
		]) {
			const { bytes } = run([...command, SESSIONS, "--format", format]);
			const text = String(format === "pprof" ? zlib.gunzipSync(bytes) : bytes);
			assert.deepEqual(
				SECRETS.filter((secret) => text.includes(secret)),
				[],
			);
		}
	});
}

test("files that differ only in the masked part are one, with the sum of their time", () => {
	const fileCauses = ({ details }) =>
		details.flatMap(({ causes }) => causes ?? []).filter(([, name]) => name.includes("sess_"));
	const total = (causes) => causes.reduce((sum, [, , ns]) => sum + ns, 0);
	const masked = fileCauses(recordingOf(SESSIONS));

	assert.deepEqual([...new Set(masked.map(([, name]) => name))], ["/srv/sessions/sess_*"]);
	assert.equal(total(masked), total(fileCauses(new Folded(OLD))));
	assert.match(
		findingsOf(SESSIONS).findings[0].sentence,
		/for a .*lock .*\/srv\/sessions\/sess_\*/,
	);
});

test("frames lose their home folders, and those that become equal are merged", () => {
	const file = scratch(
		"homes.folded",
		"app;run (/home/ann/a.py);f::h0b7c5d1e9f3a4c6d 1\napp;run (/home/bo/a.py);f::h0b7c5d1e9f3a4c6d 2\n",
	);
	assert.equal(asFolded(file), "app;run (~/a.py);f::h0b7c5d1e9f3a4c6d 3\n");
	assert.equal(asFolded(file, "--full-paths"), fs.readFileSync(file, "utf8"));
});

test("a stack whose frame is masked keeps its details, and stays the holder of others", () => {
	const original = new Folded(
		fs.readFileSync(data("versions/1/0.1.0-d86f505/causes.folded"), "utf8"),
	);
	const withHome = (home) => {
		const rename = (text) => text.replaceAll(/\bnap_with_lock\b/g, `nap (${home}/a.c)`);
		const text = original.stacks.reduce(
			(all, stack) => all.replaceAll(stackKey(stack.text), stackKey(rename(stack.text))),
			rename(original.text),
		);
		return scratch(`${home.length}.folded`, text);
	};
	const masked = recordingOf(withHome("/home/ann"));

	assert.equal(masked.text, recordingOf(withHome("~")).text);
	assert.match(
		findingsOf(scratch("masked.folded", masked.text))
			.findings.map(({ sentence }) => sentence)
			.join(),
		/its holder, holder, sleeps in nap \(~\/a\.c\)/,
	);
});
