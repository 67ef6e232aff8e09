const { execFile, execFileSync } = require("child_process");
const { promisify } = require("util");
const { Worker, isMainThread } = require("worker_threads");

async function hashAvatar() {
	const command = ["sh", ["-c", "curl -s http://127.0.0.1:18081/avatar | md5sum"]];
	return process.env.FIX === "0"
		? execFileSync(...command)
		: (await promisify(execFile)(...command)).stdout;
}

async function watchConfiguration() {
	for (let round = 0; round < 30; round++)
		await (await fetch("http://127.0.0.1:18081/watch")).text();
}

async function uploadMetrics() {
	await (
		await fetch("http://127.0.0.1:18081/metrics", { method: "POST", body: "requests 1" })
	).text();
}

function shipLogs() {
	for (let round = 0; round < 30; round++)
		execFileSync("curl", ["-s", "http://127.0.0.1:18081/metrics"]);
}

if (isMainThread) {
	new Worker(__filename);
	watchConfiguration();
	setInterval(uploadMetrics, 250);
	require("express")()
		.get("/feed", (request, response) => response.json([]))
		.get("/signin", async (request, response) => response.send(await hashAvatar()))
		.listen(18080, "127.0.0.1");
} else shipLogs();
