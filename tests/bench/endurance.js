// What shows only over many files or many minutes.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { Background, withPostgres, withProgram } from "../support/processes.js";
import { BINARY, execute, Folded, program, scratch, succeed } from "../support/product.js";
import { inTerminal } from "../support/terminal.js";
import { report, timeCommand } from "./measure.js";

const MINUTE = 60000;

const childrenOf = (pid) => execute("pgrep", ["-P", pid]).stdout.split("\n").filter(Boolean);
const megabytesOf = (pid) =>
	Number(/RssAnon:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) /
	1000;
const cpuSecondsOf = (pid) => parseInt(fs.readFileSync(`/proc/${pid}/schedstat`, "utf8")) / 1e9;

async function eachMinute(minutes, measure) {
	const figures = [];
	while (figures.length < minutes) figures.push(await sleep(MINUTE).then(measure));
	return figures.map((figure) => figure.toFixed(1)).join(" ");
}

/** The load begins once both trace, and ends both, so that they see the same waits. */
export async function continuous() {
	const phases = [
		`${program("timed")} naps 20`,
		`${program("storm")} 4 3`,
		"for i in $(seq 300); do sleep 0.02; done",
		`${program("tokio_shop")} faulty 8`,
	];
	const load = new Background("bash", [
		"-c",
		`read -r; SECONDS=0; while ((SECONDS < 900)); do ${phases.join("; ")}; done >/dev/null`,
	]);
	const [folder, whole] = [scratch("intervals"), scratch("whole.folded")];
	const start = (...options) => new Background(BINARY, ["record", "-p", load.pid, ...options]);
	const recorders = [start("--interval", 60, "--output-dir", folder), start("-o", whole)];
	await sleep(30000);
	load.child.stdin.write("\n");

	const { pid } = recorders[0];
	const memory = await eachMinute(15, () =>
		[pid, ...childrenOf(pid)].reduce((sum, each) => sum + megabytesOf(each), 0),
	);
	await Promise.all(recorders.map(({ ended }) => ended));
	const [parts, beside] = [folder, whole].map(
		(input) => new Folded(succeed(BINARY, ["render", "-f", input]).stdout),
	);
	report("Fifteen minutes of record --interval 60, beside one recording", [
		`MB in the middle of each interval: ${memory}`,
		...[/^(?!bash;)/, /;long_nap;/, /^sleep;/].map(
			(stacks) =>
				`${stacks}: ${parts.sum(stacks)} µs in the intervals, ${beside.sum(stacks)} beside them`,
		),
	]);
}

export const top = () =>
	withProgram(program("tokio_shop"), ["faulty", 700], ({ pid }) =>
		inTerminal(`echo $$ > top.pid; exec ${BINARY} top -p ${pid}`, async ({ shows, screen }) => {
			await shows(/Tokio/);
			const viewer = Number(fs.readFileSync(scratch("top.pid"), "utf8"));
			const memory = await eachMinute(10, () => megabytesOf(viewer));
			report("Ten minutes of top, on a Tokio program that stalls all the time", [
				/[\d,]+ stalls.*/.exec(screen())[0],
				`MB after each minute: ${memory}`,
				`${(cpuSecondsOf(viewer) / 6).toFixed(2)}% of a CPU`,
			]);
		}),
	);

/** Copies of one real recording, each with its own id and time. */
export async function merging() {
	const original = await withPostgres(({ pid, pgbench }) => {
		const load = pgbench("-N", "-c", 8, "-T", 60);
		const { stdout } = succeed(BINARY, ["record", "-p", pid, "-d", 10]);
		return load.stop().then(() => new Folded(stdout));
	});
	const { id, start_ns } = original.recording;
	fs.mkdirSync(scratch("fleet"));
	for (let i = 0; i < 1000; i++) {
		const text = original.text.replaceAll(id, i.toString(16).padStart(16, "0"));
		scratch(
			`fleet/${i}.folded`,
			text.replace(/"start_ns":\d+/, `"start_ns":${BigInt(start_ns + i * 1e10)}`),
		);
	}
	const { seconds, megabytes } = timeCommand(BINARY, ["report", scratch("fleet")]);
	report("One report from 1,000 recordings of PostgreSQL", [
		`${(original.text.length / 1000).toFixed(0)} MB in ${seconds.toFixed(1)} s and ${megabytes.toFixed(0)} MB`,
	]);
}
