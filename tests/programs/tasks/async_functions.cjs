// async_functions.cjs MODE [IDLE_TASKS [HEAP_MB]]: see README.md. EXPRESS=PATH serves through that.
const http = require("node:http");
const { setTimeout: pause } = require("node:timers/promises");

const [mode, idleTasks = 0, heapMegabytes = 0] = process.argv.slice(2);
const FOREVER = 3_600_000;
const kept = [];

/** V8's own trace has the callers only after a function has been resumed. */
function told(promise) {
	const frames = [...new Error().stack.matchAll(/at (?:async )?(\w+) \(.*cjs:(\d+):/g)];
	const names = frames.slice(1).map(([, name, line]) => `${name}:${line}`);
	console.log("stack", names.reverse().join(";"));
	return promise;
}

async function nap() {
	await null;
	await told(pause(FOREVER));
}

async function hold() {
	await nap();
}

async function reserve() {
	await null;
	await told(new Promise((resolve) => kept.push(resolve)));
}

async function through_all() {
	await Promise.all([nap(), reserve()]);
}

async function through_then() {
	await nap().then(() => 1);
}

async function rest() {
	await new Promise((resolve) => kept.push(resolve));
}

async function inner_a() {
	await pause(2);
}

async function inner_b() {
	await pause(2);
}

async function outer_a() {
	await inner_a();
}

async function outer_b() {
	await inner_b();
}

async function worker() {
	for (;;) {
		await outer_a();
		await outer_b();
	}
}

async function write_through() {
	await pause(10);
}

let lastTurn = Promise.resolve();

async function update_cart() {
	const earlier = lastTurn;
	let release;
	lastTurn = new Promise((resolve) => (release = resolve));
	await earlier;
	await write_through();
	release();
}

async function answer(request, response) {
	await update_cart();
	response.end("ok");
}

for (let i = 0; i < heapMegabytes * 16; i++)
	kept.push(Array.from({ length: 1024 }, (_, n) => ({ i, n, a: 0, b: 0 })));
for (let i = 0; i < idleTasks; i++) rest();
for (let i = 0; mode === "churn" && i < 50; i++) worker();
if (mode === "parked") [hold, reserve, through_all, through_then].forEach((start) => start());

const handler = process.env.EXPRESS ? require(process.env.EXPRESS)().get("/", answer) : answer;
const server = http.createServer(handler).listen(0, "127.0.0.1", () => {
	setImmediate(() => console.log("ready", server.address().port));
});
