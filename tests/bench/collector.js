// What tracing costs the target and ourselves, beside libbpf-tools' offcputime.
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

import {
	Background,
	untilAttached,
	withPostgres,
	withProgram,
	withRedis,
} from "../support/processes.js";
import { BINARY, clamp, Folded, program, ROOT, scratch, succeed } from "../support/product.js";
import { interleave, median, medianOf, report } from "./measure.js";

/** Under a flood, the budget's credit is used up by then. */
const SETTLING_MS = 1500;
/** Several windows' worth. */
const MEASURED_MS = 2000;
const ROUNDS = Number(process.env.ROUNDS ?? 31);

const ours =
	(...options) =>
	async (pid) => {
		const tracer = new Background(BINARY, ["record", "-p", pid, ...options]);
		await tracer.says(/Tracing/);
		return async () => {
			await tracer.stop("SIGINT");
			const { cost, duration_ns } = new Folded(tracer.stdout).recording;
			return {
				userShare: cost.user_space_ns / duration_ns,
				kernelShare: (cost.capture_ns + cost.hooks_ns) / duration_ns,
			};
		};
	};

/** Each starts tracing a process, and returns a function that stops it. */
const tracers = {
	untraced: async () => async () => ({}),
	ours: ours(),
	async offcputime(pid) {
		const tracer = new Background("/usr/sbin/offcputime", ["-p", pid]);
		await untilAttached(tracer.pid);
		return async () => (await tracer.stop("SIGINT"), {});
	},
};

export function underEachTracer(pid, rounds, measure, more = {}) {
	const contest = (start) => async () => {
		const stop = await start(pid);
		return { ...(await measure()), ...(await stop()) };
	};
	return interleave(
		rounds,
		Object.fromEntries(
			Object.entries({ ...tracers, ...more }).map(([name, start]) => [name, contest(start)]),
		),
	);
}

/** Against the untraced figure of the same round. */
export const medianDifference = (results, name, field) =>
	median(results[name].map((result, round) => result[field] - results.untraced[round][field]));

/** The middle half of the rounds' differences, as a mean and its standard error. */
function difference(results, name, figure) {
	const each = results[name]
		.map((result, round) => figure(result, results.untraced[round]))
		.sort((a, b) => a - b);
	const cut = each.length >> 2;
	const middle = each.slice(cut, each.length - cut);
	const mean = middle.reduce((sum, value) => sum + value, 0) / middle.length;
	const squares = each.map((value) => (clamp(value, middle[0], middle.at(-1)) - mean) ** 2);
	const spread = Math.sqrt(squares.reduce((sum, square) => sum + square, 0) / (each.length - 1));
	return { mean, error: (spread * Math.sqrt(each.length)) / middle.length };
}

function describeCosts(results, figure, spell) {
	const theirs = difference(results, "offcputime", figure);
	return Object.keys(results)
		.filter((name) => name !== "untraced")
		.map((name) => {
			const { mean, error } = difference(results, name, figure);
			const percent = (field) => `${(medianOf(results[name], field) * 100).toFixed(1)}%`;
			const measured = `${name}: ${spell(mean)} ± ${spell(error)}`;
			if (name === "offcputime") return measured;
			return `${measured}; ratio ${(mean / theirs.mean).toFixed(2)}. It states ${percent("kernelShare")} of a CPU in the kernel and ${percent("userShare")} in user space, the settling included`;
		});
}

const WITHOUT_BUDGET = { "--budget off": ours("--budget", "off") };

export const switches = () =>
	timeSwitches("Time added per context switch", program("ping_pong"), [], WITHOUT_BUDGET);

export const python = () =>
	timeSwitches(
		"Time added per context switch in Python",
		"/usr/bin/python3",
		[`${ROOT}tests/programs/runtimes/ping_pong.py`],
		{ ...WITHOUT_BUDGET, "--exact": ours("--exact") },
	);

export function timeSwitches(title, command, args, variants) {
	return withProgram(command, args, async (game) => {
		const play = async (milliseconds) => {
			game.stdout = "";
			game.child.stdin.write(`${milliseconds}\n`);
			return Number((await game.says(/([\d.]+)\n/))[1]);
		};
		const results = await underEachTracer(
			game.pid,
			11,
			async () => ({ ns: await play(SETTLING_MS).then(() => play(MEASURED_MS)) }),
			variants,
		);
		report(`${title}, of ${medianOf(results.untraced, "ns").toFixed(0)} ns`, [
			...describeCosts(
				results,
				(traced, untraced) => traced.ns - untraced.ns,
				(ns) => `${ns.toFixed(0)} ns`,
			),
		]);
	});
}

/** `answered` counts the requests so far, of a load that goes on. Rounds are short, because the speed of a shared machine drifts within seconds. */
async function reportLoss(title, target, answered) {
	const rate = async () => {
		await sleep(SETTLING_MS);
		const [began, before] = [performance.now(), await answered()];
		await sleep(MEASURED_MS);
		const elapsed = performance.now() - began;
		return { rate: (((await answered()) - before) * 1000) / elapsed };
	};
	const results = await underEachTracer(target, ROUNDS, rate, WITHOUT_BUDGET);
	report(
		`${title}: the loss from ${medianOf(results.untraced, "rate").toFixed(0)} requests a second`,
		describeCosts(
			results,
			(traced, untraced) => 100 * (1 - traced.rate / untraced.rate),
			(percent) => `${percent.toFixed(1)}%`,
		),
	);
}

function withBusyRedis(use) {
	return withRedis([], async ({ pid, client }) => {
		// On one CPU, all that tracing costs comes out of the throughput, and idle states add no noise.
		succeed("taskset", ["-a", "-p", "1", pid]);
		const args = ["1", "redis-benchmark", ...client, "-c", 1, "-t", "get", "-n", 1e6, "-l"];
		const load = new Background("taskset", args, { stdio: "ignore" });
		const socket = net.connect(Number(client.at(-1)), "127.0.0.1").setEncoding("latin1");
		const answered = async () => {
			socket.write("INFO stats\r\n");
			const [statistics] = await once(socket, "data");
			return Number(/total_commands_processed:(\d+)/.exec(statistics)[1]);
		};
		await use(pid, answered).finally(() => (socket.destroy(), load.stop()));
	});
}

export const redis = () =>
	withBusyRedis((pid, answered) => reportLoss("Redis with one client", pid, answered));

export const neighbour = () =>
	withBusyRedis(async (_, answered) => {
		const sleeper = new Background("sleep", ["infinity"]);
		await reportLoss("A Redis that is no target", sleeper.pid, answered).finally(() =>
			sleeper.stop(),
		);
	});

export function pgbench() {
	return withPostgres(async ({ pid, pgbench: start }) => {
		const client = start("-S", "-c", 1, "-T", 3600, "--log", `--log-prefix=${scratch("log")}`);
		await sleep(1000);
		// offcputime follows no children, so both trace the one process that answers.
		const backend = Number(succeed("pgrep", ["-P", pid, "-f", "tester"]).stdout);
		for (const each of [backend, client.pid]) succeed("taskset", ["-a", "-p", "1", each]);
		const log = fs.openSync(scratch(`log.${client.pid}`));
		let lines = 0;
		const answered = () => (lines += fs.readFileSync(log, "latin1").split("\n").length - 1);
		await reportLoss("PostgreSQL under pgbench -S with one client", backend, answered).finally(
			() => client.stop(),
		);
	});
}

function mapMegabytes(pid) {
	const descriptors = fs
		.readdirSync(`/proc/${pid}/fdinfo`)
		.map((fd) => fs.readFileSync(`/proc/${pid}/fdinfo/${fd}`, "utf8"));
	return (
		descriptors.reduce(
			(sum, info) => sum + Number(/memlock:\s*(\d+)/.exec(info)?.[1] ?? 0),
			0,
		) / 1e6
	);
}

async function traceOneSecond(pid) {
	const start = performance.now();
	const timed = new Background("/usr/bin/time", ["-f", "peak %M", BINARY, "-p", pid, "-d", 1]);
	await timed.says(/Tracing/);
	const tracing = (performance.now() - start) / 1000;
	await sleep(500);
	const maps = mapMegabytes(Number(succeed("pgrep", ["-P", timed.pid]).stdout));
	await timed.ended;
	return {
		tracing,
		ended: (performance.now() - start) / 1000,
		megabytes: maps + Number(/peak (\d+)/.exec(timed.stderr)[1]) / 1000,
	};
}

export async function startup() {
	const line = async (name, pid) => {
		const { runs } = await interleave(5, { runs: () => traceOneSecond(pid) });
		return `${name}: tracing after ${medianOf(runs, "tracing").toFixed(2)} s, done after ${medianOf(runs, "ended").toFixed(2)} s, in ${medianOf(runs, "megabytes").toFixed(0)} MB with the BPF maps`;
	};
	const postgres = await withPostgres(async ({ pid, pgbench }) => {
		const load = pgbench("-N", "-c", 4, "-R", 500, "-T", 60);
		return line("PostgreSQL under pgbench", pid).finally(() => load.stop());
	});
	const library = /\/\S*libLLVM\S*/.exec(succeed("/sbin/ldconfig", ["-p"]).stdout)[0];
	report("-p PID -d 1", [
		postgres,
		await withProgram(program("llvm_user"), [library], ({ pid }) =>
			line("a program waiting in libLLVM", pid),
		),
	]);
}
