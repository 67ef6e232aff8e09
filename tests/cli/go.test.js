// Versions of Go and CPUs that this machine lacks, from saved images of tests/programs/go/parked.go.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import { goroutinesOfTrace, withoutRuntime } from "../support/go_trace.js";
import { data, program, ROOT, run, succeed } from "../support/product.js";

const replay = (mode, name, ...args) =>
	succeed(program("go_image"), [mode, data(`go/${name}.image.gz`), ...args]).stdout;

for (const name of ["1.18", "1.21", "1.26", "1.26-arm64"]) {
	test(`the goroutines of Go ${name} are those of its own trace`, () => {
		const trace = fs.readFileSync(data(`go/${name}.trace`), "utf8");
		const sites = replay("show", name)
			.split("\n")
			.filter((line) => line.startsWith("program;main."))
			.map((line) => line.replace("program;", "").split("\t"));
		const expected = goroutinesOfTrace(trace).map((each) => `${each.stack} ${each.creator}`);

		assert.equal(expected.length, 11);
		assert.deepEqual(
			sites
				.flatMap(([stack, count, creator]) =>
					Array(Number(count)).fill(`${withoutRuntime(stack)} ${creator}`),
				)
				.sort(),
			expected.sort(),
		);
		assert.deepEqual(
			sites
				.filter(([, , , socket]) => socket)
				.map(([stack, , , ...socket]) => [stack.split(" ")[0], ...socket])
				.sort(),
			[
				["main.readReply", "connected", /^port \d+/m.exec(trace)[0]],
				["main.readRequest", "accepted", ""],
			],
		);
	});

	test(`damaged memory of Go ${name} is read without a crash`, () => {
		assert.match(replay("damage", name, 150), /^\d+ same, [1-9]\d* changed, [1-9]\d* refused/);
	});
}

test("a goroutine that runs while its stack is read keeps only its wait reason", () => {
	const stacks = (mode) => replay(mode, "1.26").match(/^[^\t\n]+/gm);
	assert.deepEqual(
		new Set(stacks("race")),
		new Set(stacks("show").map((stack) => stack.replace(/;.*;/, ";[truncated];"))),
	);
});

test("what is drawn of goroutines alone does not call them threads", () => {
	const file = `${ROOT}tests/incidents/recordings/go-mutex.folded.gz`;
	const { stdout } = run(["report", "--metric", "goroutines", "--format", "md", file]);
	assert.match(stdout, /^Goroutines stalled for ≈/m);
	assert.doesNotMatch(stdout.split("### How far")[0], /thread/i);
	assert.doesNotMatch(
		run(["render", "--metric", "goroutines", file]).stdout,
		/threads (held|at rest|wait side)/i,
	);
});
