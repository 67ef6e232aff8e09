// Recording in windows, against what a flooded server and its client say themselves.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { recordFlood } from "../support/flood.js";
import { Background, freePort, withProgram } from "../support/processes.js";
import {
	assertNear,
	BINARY,
	execute,
	Folded,
	program,
	scratch,
	succeed,
} from "../support/product.js";
import {
	GUEST,
	live,
	offeredHooks,
	onHost,
	ownAccounts,
	startRecording,
	timing,
	under,
} from "./live.js";

/** Emulation makes a poll late, and a stall the smaller part of its request. */
const STALLS = GUEST ? 3 : 10;

function assertStallsFound(recording) {
	const stalls = ownAccounts(recording.printed);
	assert.equal(stalls.length, STALLS);
	for (const { site, us } of stalls) assertNear(recording.sum(under(site)) / us, 1, 0.15, site);
}

for (const overTcp of [true, false]) {
	const way = overTcp ? "TCP" : "a Unix socket";

	live(timing(`a flood over ${way} is recorded in windows, with each stall`), async () => {
		const recording = await recordFlood({ overTcp, seconds: GUEST ? 20 : 4, stalls: STALLS });
		const { windows } = recording.recording;

		assert.ok(windows.gaps_ns > windows.active_ns / 3, JSON.stringify(windows));
		assertStallsFound(recording);
		assertNear(recording.served.count / recording.requests, 1, 0.03, "requests");
		if (GUEST) return;
		const slow = recording.served.histogram.filter(([ns]) => ns > 90e6);
		const counted = slow.reduce((sum, [, count]) => sum + count, 0);
		// Only a hook sees the answer on a Unix socket, and the kernel is now and then slow to attach.
		assert.ok(
			counted <= STALLS && counted >= STALLS - (overTcp ? 0 : 2),
			`${counted} are slow`,
		);
		assertNear(recording.sum(under("help")) / recording.sum(/^helper;/), 1, 0.01, "the helper");
		assertNear(recording.count(/^helper;/) / recording.requests, 3.25, 0.5, "its waits");
		assert.match(recording.said, /≈[\d,]+\srequests/);
		assert.match(recording.said, /--budget\soff/);
		assert.doesNotMatch(recording.said, /Totals\sare\sexact/);
	});
}

for (const options of [["--budget", "off"], ["--timeline"]]) {
	onHost(timing(`${options.join(" ")} counts every request of a flood`), async () => {
		const recording = await recordFlood({ seconds: 2, options });
		assert.equal(recording.recording.windows, undefined);
		assert.equal(recording.served.count, recording.requests);
	});
}

const flood = (pingPong, milliseconds) => pingPong.child.stdin.write(`${milliseconds}\n`);

onHost(timing("beside a neighbour's flood, no wait is missed, and none is made up"), () =>
	withProgram(program("ping_pong"), [], async (neighbour) => {
		const file = scratch("beside.folded");
		// It starts, sleeps and exits while the hooks are mostly off.
		const script = "sleep 1; for i in 1 2 3 4 5 6 7 8; do sleep 0.15; done; exit 0";
		flood(neighbour, 5000);
		await new Background(BINARY, [
			"record",
			"--budget",
			0.2,
			"-o",
			file,
			"--",
			"sh",
			"-c",
			script,
		]).ended;
		const recording = new Folded(fs.readFileSync(file, "utf8"));
		const { windows, losses, threads } = recording.recording;

		assert.ok(windows.gaps_ns > 1e9);
		assert.deepEqual([threads, losses.thread_totals], [10, 0]);
		assert.equal(recording.count(/^sleep;.*nanosleep.*schedule_\[k\]$/), 9);
		assertNear(recording.sum(/^sleep;.*nanosleep/), 2.2e6, 0.1e6);
	}),
);

onHost(timing("beside a neighbour's flood, a slow request in an event loop is timed"), async () => {
	const port = await freePort();
	const server = `require("net").createServer((c) => c.on("data", (d) =>
		d[0] ? setTimeout(() => c.write("x"), 400) : c.write("x"))).listen(${port}, "127.0.0.1", () => console.log("ready"))`;
	const client = `const c = require("net").connect(${port}, "127.0.0.1"); let n = 0;
		const ask = () => c.write(Buffer.from([++n % 100 ? 0 : 1]));
		c.once("data", () => console.log("answered"));
		c.on("data", () => (n < 400 ? setTimeout(ask, 3) : c.end())); ask()`;
	await withProgram(process.execPath, ["-e", server], ({ pid }) =>
		withProgram(program("ping_pong"), [], async (neighbour) => {
			const recorder = await startRecording(["-p", pid, "--budget", 0.2]);
			const asker = new Background(process.execPath, ["-e", client]);
			// A poll reads only the connections that the hooks have met.
			await asker.says(/answered/);
			flood(neighbour, 10000);
			await asker.ended;
			await recorder.stop("SIGINT");
			const { details, recording } = new Folded(recorder.stdout);
			const served = details.find(({ role }) => role === "served");
			const slow = served.histogram.filter(([ns]) => ns > 100e6);

			assert.ok(recording.windows.gaps_ns > 1e9);
			assert.equal(
				slow.reduce((sum, [, count]) => sum + count, 0),
				4,
			);
			for (const [ns] of slow) assertNear(ns, 400e6, 20e6);
		}),
	);
});

onHost(
	timing("beside a neighbour's flood, requests that are all slow are still counted"),
	async () => {
		const port = await freePort();
		const server = `import socketserver, time
class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(1); time.sleep(0.06); self.request.send(b"x")
socketserver.ThreadingTCPServer.request_queue_size = 64
server = socketserver.ThreadingTCPServer(("127.0.0.1", ${port}), Handler)
print("ready", flush=True); server.serve_forever()`;
		const client = `let asked = 0; const timer = setInterval(() => {
		require("net").connect(${port}, "127.0.0.1").resume().write("x");
		if (++asked === 1500) clearInterval(timer); }, 3)`;
		await withProgram("/usr/bin/python3", ["-c", server], ({ pid }) =>
			withProgram("taskset", ["1", program("ping_pong")], async (neighbour) => {
				const recorder = await startRecording(["-p", pid, "--budget", 0.5]);
				flood(neighbour, 20000);
				await new Background(process.execPath, ["-e", client]).ended;
				await recorder.stop("SIGINT");
				const recording = new Folded(recorder.stdout);
				const served = recording.details.find(({ role }) => role === "served");

				assert.ok(recording.recording.windows.active_ns > 1e9);
				assertNear(served.count / 1500, 1, 0.1, "requests");
				assertNear(served.total_ns / served.count, 63e6, 8e6, "their mean");
				assertNear(
					recording.sum(/nanosleep|select/) / 1e6,
					1500 * 0.06,
					30,
					"their sleeps",
				);
			}),
		);
	},
);

live("the programs of windows and of intervals load with the cheapest hook", () => {
	const hook = offeredHooks()[0];
	const args = ["--budget", 1, "--hook", hook, "--interval", 1, "-d", 1];
	succeed(BINARY, ["record", "-p", process.pid, ...args, "--output-dir", scratch("loaded")]);
	assert.equal(fs.readdirSync(scratch("loaded")).length, 1);
});

onHost(timing("the hooks come back when a flood ends"), () =>
	withProgram(program("ping_pong"), [], async (game) => {
		const recorder = await startRecording(["-p", game.pid, "--budget", 1]);
		flood(game, 1500);
		await sleep(5000);
		await recorder.stop("SIGINT");
		const { windows } = new Folded(recorder.stdout).recording;
		assert.ok(windows.gaps_ns > 0 && windows.active_ns < 4e9, JSON.stringify(windows));
	}),
);

onHost(timing("the stated cost has the recorder's CPU time, from its start"), () => {
	const file = scratch("cost.folded");
	const args = ["-f", "%U %S", BINARY, "record", "-q", "-o", file, "--", "sleep", 0.5];
	const [user, system] = succeed("/usr/bin/time", args).stderr.split(" ").map(Number);
	const { cost } = new Folded(fs.readFileSync(file, "utf8")).recording;
	const stated = (cost.start_ns + cost.user_space_ns + cost.finish_ns) / 1e9;

	assertNear(stated / (user + system), 0.9, 0.2);
	assert.match(succeed(BINARY, ["report", "--format", "md", file]).stdout, /ms to start/);
});

live("a budget that is no share is refused", () => {
	const refusal = (args, env) =>
		execute(BINARY, ["record", ...args, "--", "true"], { env }).stderr;
	assert.match(refusal(["--budget", "0"]), /from 0\.1 to 100, or off/);
	assert.match(refusal([], { OFFCPU_FLAME_BUDGET: "much" }), /'much' in OFFCPU_FLAME_BUDGET/);
});
