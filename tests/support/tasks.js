// The stacks of suspended tasks, in a form in which ours and a runtime's own can be compared.
import assert from "node:assert/strict";

const OWN_FILE =
	/\((asyncio_tasks\.py|greenlets\.py|async_functions\.cjs)\)|^Tasks\.|^tokio_tasks::/;

/** "Shop.throttle (asyncio_tasks.py)" and "tokio_tasks::throttle" are both "throttle". */
export const shortName = (frame) => /(\w+)(_\[j\])?( \(.*)?$/.exec(frame)?.[1] ?? frame;

/** The functions of a stack that are the test program's own. */
export const ownFunctions = (frames) =>
	frames.filter((frame) => OWN_FILE.test(frame)).map(shortName);

/** What a program printed in the mode `parked`: lists of "function:line". */
export const printedStacks = (text) =>
	[...text.matchAll(/^stack (.*)$/gm)].map(([, stack]) => stack.split(";"));

/** The virtual threads in a dump of jcmd's, as lists of "class.method:line". */
export const dumpedStacks = (text) =>
	text
		.split("\n\n")
		.filter((thread) => / virtual/.test(thread))
		.map((thread) =>
			[...thread.matchAll(/([\w.$]+)\(\w+\.java:(\d+)\)/g)]
				.map(([, method, line]) => `${method}:${line}`)
				.reverse(),
		);

/** jcmd leaves these frames out. */
export const isHiddenInJava = (frame) =>
	/^jdk\.internal\.vm\.|\$\$Lambda|VThreadContinuation|\.(runWith|yieldContinuation)(_| |$)|^\[/.test(
		frame,
	);

/** A runtime shows each task by itself, and ours lead on into the task that it waits for. */
export function assertMadeOf(ours, theirs) {
	const spelled = (frames) => `;${frames.join(";")};`;
	assert.ok(theirs.length >= 3, "the program told of its tasks");
	for (const own of theirs)
		assert.ok(
			ours.some((frames) => spelled(frames).includes(spelled(own))),
			`${own} is in none of\n${ours.join("\n")}`,
		);
	for (const frames of ours)
		assert.ok(
			theirs.some((own) => spelled(frames).startsWith(spelled(own))),
			`${frames} begins as none of\n${theirs.join("\n")}`,
		);
}
