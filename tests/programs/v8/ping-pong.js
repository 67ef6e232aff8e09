// Like ping_pong.c: plays for the milliseconds on each line of input, and prints ns per switch.
import readline from "node:readline";
import { isMainThread, Worker, workerData } from "node:worker_threads";

const DEPTH = 20;
const turn = workerData ?? new Int32Array(new SharedArrayBuffer(4));

function pass(to) {
	Atomics.store(turn, 0, to);
	Atomics.notify(turn, 0);
	while (Atomics.load(turn, 0) === to) Atomics.wait(turn, 0, to);
}

function echo() {
	for (;;) pass(0);
}

function play(milliseconds) {
	const began = performance.now();
	let switches = 0;
	for (; performance.now() - began < milliseconds; switches += 2) pass(1);
	console.log((((performance.now() - began) * 1e6) / switches).toFixed(1));
}

const descend = (depth, work) => (depth ? descend(depth - 1, work) : work());

if (isMainThread) {
	new Worker(new URL(import.meta.url), { workerData: turn }).on("online", () =>
		console.log("ready"),
	);
	for await (const line of readline.createInterface(process.stdin))
		descend(DEPTH, () => play(Number(line)));
} else {
	descend(DEPTH, echo);
}
