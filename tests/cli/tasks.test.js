// Versions of runtimes that this machine lacks, from saved images of tests/programs/tasks.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import { data, program, succeed } from "../support/product.js";
import {
	assertMadeOf,
	dumpedStacks,
	isHiddenInJava,
	ownFunctions,
	printedStacks,
} from "../support/tasks.js";

const IMAGES = fs
	.readdirSync(data("tasks"))
	.flatMap((file) => file.match(/.*(?=\.image\.gz$)/) ?? []);

const replay = (mode, name, ...args) =>
	succeed(program("task_image"), [mode, data(`tasks/${name}.image.gz`), ...args]).stdout;

function samplesOf(name) {
	return replay("show", name)
		.split("\n")
		.filter(Boolean)
		.map((line) => {
			const [stack, share, holder] = line.split("\t");
			const frames = stack.split(";").map((frame) => /(.*):(\d+)$/.exec(frame).slice(1));
			return { stack, frames, share: Number(share), holder };
		});
}

const ownLines = ({ frames }) =>
	frames.flatMap(([name, line]) => ownFunctions([name]).map((own) => `${own}:${line}`));

const javaLines = ({ frames }) =>
	frames
		.filter(([name]) => !isHiddenInJava(name))
		.map(([name, line]) => `${name.replace("_[j]", "")}:${line}`);

test("there is an image of each version that the manual lists", () => {
	assert.equal(IMAGES.length, 12);
});

for (const name of IMAGES) {
	test(`the tasks of ${name} have the functions and lines of its own view`, () => {
		const truth = fs.readFileSync(data(`tasks/${name}.txt`), "utf8");
		const samples = samplesOf(name);

		if (name.startsWith("java")) {
			assert.equal(samples.length, 4);
			assert.deepEqual(samples.map(javaLines).sort(), dumpedStacks(truth).sort());
		} else {
			const ours = samples.map(ownLines).filter((own) => own.length && !/main:/.test(own));
			assertMadeOf(ours, printedStacks(truth));
		}
		if (/^(asyncio|java)/.test(name))
			assert.deepEqual(
				samples.filter(({ holder }) => holder).map(({ stack }) => /reserve/.test(stack)),
				[true],
			);
		if (/^(asyncio|node)/.test(name))
			assert.deepEqual(
				samples
					.filter(({ stack }) => /^through_(gather|all)/.test(stack))
					.map(({ share }) => share),
				[0.5, 0.5],
			);
	});
}

for (const name of ["asyncio-3.10", "asyncio-3.14", "gevent-3.14", "java-25", "node-24"]) {
	test(`damaged memory of ${name} is read without a crash`, () => {
		const copies = process.env.DAMAGED_COPIES ?? 12;
		assert.match(replay("damage", name, copies), /^\d+ same, [1-9]\d* changed/);
	});
}
