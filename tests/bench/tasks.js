// What sampling suspended tasks costs us and the target. JAVA is a `java` of version 21 or later.
import { withProgram } from "../support/processes.js";
import { BINARY, Folded, program, ROOT, succeed } from "../support/product.js";
import { medianDifference, underEachTracer } from "./collector.js";
import { cpuNsOf } from "./go.js";
import { medianOf, report } from "./measure.js";

const SECONDS = Number(process.env.SECONDS_EACH ?? 10);
const ROUNDS = 5;
const source = (name) => `${ROOT}tests/programs/tasks/${name}`;
const node = ["node", "--max-old-space-size=4096", source("async_functions.cjs")];
const COMMANDS = {
	asyncio: ["/usr/bin/python3", source("asyncio_tasks.py")],
	gevent: ["/usr/bin/python3", source("greenlets.py")],
	Node: node,
	Tokio: [program("tokio_tasks")],
	...(process.env.JAVA && { Java: [process.env.JAVA, "-cp", program(""), "Tasks"] }),
};

function ownCost(pid) {
	const { details, recording } = new Folded(
		succeed(BINARY, ["record", "-q", "-p", pid, "-d", SECONDS]).stdout,
	);
	const tasks = details.find(({ type, metric }) => type === "metric" && metric === "tasks");
	const percent = (100 * recording.cost.user_space_ns) / recording.duration_ns;
	return `a pass every ${(tasks.poll_interval_ns / 1e6).toFixed(0)} ms, the recorder ${percent.toFixed(1)}% of a core`;
}

/** The 50 workers that churn are paced by timers, so the same work is done in each second. */
async function costToTarget(pid) {
	const results = await underEachTracer(pid, ROUNDS, () => {
		const [began, before] = [process.hrtime.bigint(), cpuNsOf(pid)];
		succeed("sleep", [1]);
		return {
			percent: (100 * (cpuNsOf(pid) - before)) / Number(process.hrtime.bigint() - began),
		};
	});
	const [ours, theirs] = ["ours", "offcputime"].map((name) =>
		medianDifference(results, name, "percent").toFixed(1),
	);
	const untraced = medianOf(results.untraced, "percent").toFixed(1);
	return `the target ${untraced}% untraced, ${ours} more with us, ${theirs} with offcputime`;
}

export async function tasks() {
	const cases = Object.entries(COMMANDS).flatMap(([name, command]) => [
		[`${name}, 100 tasks`, [...command, "churn", 50]],
		[`${name}, 10,000 tasks`, [...command, "churn", 9950], true],
	]);
	const lines = [];

	cases.push(["Node, 100 tasks and a heap of 1 GB", [...node, "churn", 50, 1000], true]);
	for (const [name, [command, ...args], measuresTarget] of cases)
		await withProgram(command, args, async ({ pid }) => {
			lines.push(
				`${name}: ${ownCost(pid)}${measuresTarget ? `; ${await costToTarget(pid)}` : ""}`,
			);
		});
	report(`Sampling for ${SECONDS} s, while 50 of the tasks keep moving`, lines);
}
