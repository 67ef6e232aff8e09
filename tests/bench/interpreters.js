// Django, Laravel, Rails and Express under load: whether the stacks are right, and what tracing costs.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { Background, freePort } from "../support/processes.js";
import { BINARY, Folded, ROOT, scratch, succeed } from "../support/product.js";
import { underEachTracer } from "./collector.js";
import { median, report } from "./measure.js";

const FOLDER = `${ROOT}tests/programs/interpreters/frameworks`;
const SERVERS = {
	"Django in gunicorn": (address) => [
		"gunicorn",
		"--pythonpath",
		FOLDER,
		"-b",
		address,
		"--threads",
		4,
		"django_shop",
	],
	"Laravel in PHP's server": (address) => [
		"php",
		"-q",
		"-d",
		"opcache.enable_cli=1",
		"-S",
		address,
		`${FOLDER}/laravel_shop.php`,
	],
	"Rails in Puma": (address) => [
		"puma",
		"-e",
		"production",
		"-t",
		"4:4",
		"-b",
		`tcp://${address}`,
		`${FOLDER}/rails_shop.ru`,
	],
	"Express in Node": (address) => ["node", `${FOLDER}/express_shop.cjs`, address],
};

async function ownStack(url) {
	for (let tries = 0; tries < 600; tries++) {
		const response = await fetch(`${url}/stack`).catch(() => sleep(100));
		if (response) return (await response.text()).split("\n").reverse();
	}
	throw new Error(`nothing answers at ${url}`);
}

/** The interpreted functions up to the program's own, as the runtime would spell them. */
function functionsIn({ text }) {
	const names = text
		.split(";")
		.flatMap((frame) => /^(?:Kernel#)?(.*) \(.*\)(?:_\[j\])?$/.exec(frame)?.[1] ?? []);
	return names.slice(0, names.indexOf("fetch_price") + 1);
}

async function checkStacks(pid, url, reason) {
	const own = await ownStack(url);
	const load = new Background("wrk", ["-t1", "-c4", "-d30", `${url}/price/20000`]);
	const file = scratch("framework.folded");
	succeed(BINARY, ["record", "-q", "-p", pid, "-d", 3, "-o", file]);
	await load.stop();
	const { cost } = new Folded(fs.readFileSync(file, "utf8")).recording;
	const naps = new Folded(
		succeed(BINARY, ["render", "-f", "--idle=hide", "--reason", reason, file]).stdout,
	);
	const share = (holds) =>
		`${((100 * naps.stacks.reduce((sum, stack) => sum + holds(functionsIn(stack)) * stack.weight, 0)) / naps.sum()).toFixed(1)}%`;
	return [
		`${share((names) => names.length > 0)} of that stall time has the program's function`,
		`${share((names) => names.join() === own.join())} has all ${own.length} frames that the runtime lists`,
		`a stack takes ${(cost.capture_ns / cost.captures / 1000).toFixed(0)} µs`,
	];
}

async function measureCost(pid, url) {
	const results = await underEachTracer(pid, 5, async () => {
		const load = new Background("wrk", ["-t1", "-c4", "-d1", `${url}/price/1`]);
		return { rate: Number((await load.says(/Requests\/sec:\s+([\d.]+)\n/))[1]) };
	});
	const kept = (name) =>
		median(results[name].map(({ rate }, round) => rate / results.untraced[round].rate)).toFixed(
			2,
		);
	return `requests a second, as a share of untraced: ours ${kept("ours")}, offcputime ${kept("offcputime")}`;
}

export async function frameworks() {
	for (const [name, commandFor] of Object.entries(SERVERS)) {
		const address = `127.0.0.1:${await freePort()}`;
		const [command, ...args] = commandFor(address);
		const server = new Background(command, args, {
			cwd: scratch(""),
			stdio: "ignore",
			env: { ...process.env, PYTHONDONTWRITEBYTECODE: "1", NODE_PATH: "/usr/share/nodejs" },
		});
		try {
			const url = `http://${address}`;
			report(name, [
				...(await checkStacks(server.pid, url, command === "node" ? "condition" : "sleep")),
				await measureCost(server.pid, url),
			]);
		} finally {
			await server.stop("SIGINT");
		}
	}
}
