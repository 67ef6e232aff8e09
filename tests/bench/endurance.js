// What shows only over many files or many minutes.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { Background, freePort, withPostgres, withProgram } from "../support/processes.js";
import { BINARY, Folded, program, scratch, succeed } from "../support/product.js";
import { inTerminal } from "../support/terminal.js";
import { report, timeCommand } from "./measure.js";

const MINUTE = 60000;

const megabytesOf = (pid) =>
	Number(/RssAnon:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) /
	1000;
const cpuSecondsOf = (pid) => parseInt(fs.readFileSync(`/proc/${pid}/schedstat`, "utf8")) / 1e9;

/** Its own user and system time and its children's are four fields of ticks. */
function cpuSecondsWithChildren(pid) {
	const fields = fs.readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
	return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / 100;
}

async function eachMinute(minutes, measure) {
	const figures = [];
	while (figures.length < minutes) figures.push(await sleep(MINUTE).then(measure));
	return figures.map((figure) => figure.toFixed(1)).join(" ");
}

/** Each quarter of a minute has another rate, and one request in the whole hour waits for a lock. */
export async function continuous() {
	const minutes = Number(process.env.MINUTES ?? 60);
	const [folder, port] = [scratch("intervals"), await freePort()];
	await withProgram(program("rare_lock"), ["serve", port], async (server) => {
		const args = ["record", "-p", server.pid, "--interval", 60, "--output-dir", folder];
		const recorder = new Background(BINARY, args);
		await recorder.says(/Tracing/);
		const lockAfter = Math.round(minutes * 60 * (0.3 + Math.random() * 0.4));
		const client = new Background(program("rare_lock"), ["ask", port, minutes * 60, lockAfter]);
		await sleep(MINUTE / 2);
		const memory = await eachMinute(minutes - 1, () => megabytesOf(recorder.pid));
		await client.ended;
		const cpu = cpuSecondsWithChildren(recorder.pid) / (minutes * 60);
		await recorder.stop("SIGINT");

		const { details } = new Folded(
			succeed(BINARY, ["render", "--format", "recording", folder]).stdout,
		);
		const recordings = details.filter(
			({ type, metric }) => type === "recording" && metric === "off-cpu",
		);
		const sum = (figure) => recordings.reduce((all, each) => all + (figure(each) ?? 0), 0);
		const share = (figure) =>
			((100 * sum(figure)) / sum((each) => each.duration_ns)).toFixed(2);
		report(`${minutes} minutes of record --interval 60`, [
			`MB in the middle of each interval: ${memory}`,
			`${(cpu * 100).toFixed(2)}% of a CPU with its writers, and ${share(({ cost }) => cost.hooks_ns + cost.capture_ns)}% stated in the kernel; ${share(({ windows }) => windows?.active_ns)}% of the time in windows`,
			`the client: ${client.stdout.trim().replaceAll("\n", "; ")}`,
			...succeed(BINARY, ["report", "--format", "text", folder])
				.stdout.split("\n")
				.slice(0, 14),
		]);
	});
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
