// Made-up inputs.
import { randomSource } from "./product.js";

const AREAS = "store wal page lock queue net rpc cache index txn log sched pool buffer codec".split(
	" ",
);
const ACTIONS = "read write flush wait acquire commit poll send apply scan".split(" ");
const NAME_COUNT = 20000;

/** Stacks of 12 to 40 frames from a call tree with a few heavy paths and very many light ones. */
export function* largeStacks(count, seed = 1) {
	const random = randomSource(seed);
	const pick = (words) => words[random(words.length)];
	const heavyTailed = (exponent) => (1 - random()) ** (-1 / exponent);
	const names = Array.from(
		{ length: NAME_COUNT },
		(_, i) => `${pick(AREAS)}::${pick(AREAS).toUpperCase()}${i}::${pick(ACTIONS)}`,
	);
	for (let i = 0; i < count; i++) {
		let name = random(8);
		const frames = [`worker-${name}`];
		for (let depth = 1, last = 12 + random(29); depth <= last; depth++) {
			name = (name * 31 + Math.floor(heavyTailed(2.6) - 1) * 7919 + depth) % NAME_COUNT;
			frames.push(names[name]);
		}
		yield { frames, weight: Math.floor(heavyTailed(1.2) * 50) };
	}
}

export function largeFolded(count, seed) {
	return Array.from(
		largeStacks(count, seed),
		({ frames, weight }) => `${frames.join(";")} ${weight}\n`,
	).join("");
}
