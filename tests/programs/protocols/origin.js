// origin.js PORT...: one HTTP server on several ports. The query gives the delay in milliseconds.
import { once } from "node:events";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const CANARY = process.env.CANARY;

async function answer(request, response) {
	const url = new URL(request.url, "http://origin");
	const delay = Number(url.searchParams.get("ms"));

	await once(request.resume(), "end");
	if (url.searchParams.has("events")) {
		response.setHeader("Content-Type", "text/event-stream");
		while (!response.destroyed) {
			response.write(`data: ${CANARY}\n\n`);
			await sleep(delay);
		}
	} else if (url.searchParams.has("chunked")) {
		for (let chunk = 0; chunk < 5; chunk++) {
			response.write(CANARY.repeat(20));
			await sleep(delay / 5);
		}
	} else {
		await sleep(delay);
	}
	response.end(CANARY);
}

for (const port of process.argv.slice(2))
	await once(http.createServer(answer).listen(Number(port), "127.0.0.1"), "listening");
console.log("ready");
