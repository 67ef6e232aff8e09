const express = require("express");
const { setTimeout: pause } = require("timers/promises");

async function call(path) {
	const reply = await fetch(`http://127.0.0.1:18081${path}`);
	await reply.text();
	return reply.ok;
}

async function withRetry(attempt) {
	for (let delay = 100; delay <= 800; delay *= 2) {
		if (await attempt()) return true;
		await pause(delay);
	}
	return false;
}

async function postEntry() {
	return await withRetry(() => call("/ledger"));
}

express()
	.get("/balance", async (request, response) => response.json(await call("/balance")))
	.get("/entry", async (request, response) => response.json(await postEntry()))
	.listen(18080, "127.0.0.1");
