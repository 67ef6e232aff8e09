// What tracing costs the target and ourselves, beside libbpf-tools' offcputime.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import {
	Background,
	untilAttached,
	withPostgres,
	withProgram,
	withRedis,
} from "../support/processes.js";
import { BINARY, Folded, program, ROOT, scratch, succeed } from "../support/product.js";
import { interleave, median, medianOf, report } from "./measure.js";

const WARM_UP_REQUESTS = 3000;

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
				captureShare: cost.capture_ns / duration_ns,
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

function ownUse(results) {
	const percent = (field) => `${(medianOf(results.ours, field) * 100).toFixed(2)}%`;
	return `our CPU use: ${percent("userShare")} in user space, ${percent("captureShare")} taking stacks`;
}

export const switches = () =>
	timeSwitches("Time added per context switch", program("ping_pong"), [], {
		"--wakers": ours("--wakers"),
		"--stats": ours("--stats"),
	});

export const python = () =>
	timeSwitches(
		"Time added per context switch in Python",
		"/usr/bin/python3",
		[`${ROOT}tests/programs/runtimes/ping_pong.py`],
		{ "--exact": ours("--exact") },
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
			async () => ({
				burst: await sleep(500).then(() => play(500)),
				steady: await play(1500),
			}),
			variants,
		);
		const line = (field) => {
			const [ours, theirs] = ["ours", "offcputime"].map((name) =>
				medianDifference(results, name, field),
			);
			return `${field}: ${medianOf(results.untraced, field).toFixed(0)} ns untraced; we add ${ours.toFixed(0)} ns, offcputime ${theirs.toFixed(0)} ns; ratio ${(ours / theirs).toFixed(2)}`;
		};
		report(`${title} (the burst is half a second after idleness)`, [
			line("steady"),
			line("burst"),
			...Object.keys(variants).map(
				(name) =>
					`steady, with ${name}: we add ${medianDifference(results, name, "steady").toFixed(0)} ns`,
			),
			ownUse(results),
		]);
	});
}

function reportLoss(title, results) {
	const untraced = medianOf(results.untraced, "rate");
	const [ours, theirs] = ["ours", "offcputime"].map(
		(name) => (-100 * medianDifference(results, name, "rate")) / untraced,
	);
	report(title, [
		`${untraced.toFixed(0)} requests a second untraced; it loses ${ours.toFixed(1)}% to us, ${theirs.toFixed(1)}% to offcputime; ratio ${(ours / theirs).toFixed(2)}`,
		`${ownUse(results)}, the start included`,
	]);
}

export function redis() {
	return withRedis([], async ({ pid, client }) => {
		// On one CPU, all that tracing costs comes out of the throughput, and idle states add no noise.
		succeed("taskset", ["-a", "-p", "1", pid]);
		const rateOf = (requests) => {
			const load = [
				"redis-benchmark",
				...client,
				"-c",
				1,
				"-t",
				"get",
				"-n",
				requests,
				"--csv",
			];
			return Number(/"GET","([\d.]+)"/.exec(succeed("taskset", ["1", ...load]).stdout)[1]);
		};
		// Many short rounds, because the speed of a shared machine drifts within seconds.
		const results = await underEachTracer(pid, 101, async () => {
			rateOf(WARM_UP_REQUESTS);
			return { rate: rateOf(8000) };
		});
		reportLoss("Redis with one client", results);
	});
}

export function pgbench() {
	return withPostgres(async ({ pid, pgbench: start }) => {
		const client = start("-S", "-c", 1, "-T", 3600, "--log", `--log-prefix=${scratch("log")}`);
		await sleep(1000);
		// offcputime follows no children, so both trace the one process that answers.
		const backend = Number(succeed("pgrep", ["-P", pid, "-f", "tester"]).stdout);
		for (const each of [backend, client.pid]) succeed("taskset", ["-a", "-p", "1", each]);
		const log = fs.openSync(scratch(`log.${client.pid}`));
		const newLines = () => fs.readFileSync(log, "latin1").split("\n").length - 1;
		const results = await underEachTracer(backend, 41, async () => {
			await sleep(200);
			newLines();
			const began = performance.now();
			await sleep(400);
			return { rate: (newLines() * 1000) / (performance.now() - began) };
		}).finally(() => client.stop());
		reportLoss("PostgreSQL under pgbench -S with one client", results);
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
