// What recording a Go service costs us and the service, at several counts of goroutines.
import fs from "node:fs";

import { withProgram } from "../support/processes.js";
import { BINARY, Folded, program, succeed } from "../support/product.js";
import { medianDifference, underEachTracer } from "./collector.js";
import { medianOf, report } from "./measure.js";

const SECONDS = 10;

export const cpuNsOf = (pid) =>
	fs
		.readdirSync(`/proc/${pid}/task`)
		.map((tid) => parseInt(fs.readFileSync(`/proc/${pid}/task/${tid}/schedstat`, "utf8")))
		.reduce((sum, ns) => sum + ns);

const costToService = () =>
	withProgram(program("go_service"), [10000], async ({ pid, stdout }) => {
		const url = `http://127.0.0.1:${/port (\d+)/.exec(stdout)[1]}/`;
		const results = await underEachTracer(pid, 11, () => {
			const before = cpuNsOf(pid);
			const load = succeed("wrk", ["-t", 1, "-c", 4, "-d", 1, url]).stdout;
			return { ns: (cpuNsOf(pid) - before) / /(\d+) requests in/.exec(load)[1] };
		});
		const [ours, theirs] = ["ours", "offcputime"].map((name) =>
			medianDifference(results, name, "ns").toFixed(0),
		);
		report("CPU time of a request to a Go service with 10,000 parked goroutines", [
			`${medianOf(results.untraced, "ns").toFixed(0)} ns untraced; we add ${ours} ns, offcputime ${theirs} ns`,
		]);
	});

export async function goroutines() {
	await costToService();

	const lines = [];
	for (const count of [10, 10000, 100000]) {
		await withProgram(program("go_service"), [count], ({ pid }) => {
			const { stdout } = succeed(BINARY, ["record", "-q", "-p", pid, "-d", SECONDS]);
			const { details, recording } = new Folded(stdout);
			const { poll_interval_ns } = details.find(({ type }) => type === "metric");
			const percent = (100 * recording.cost.user_space_ns) / recording.duration_ns;
			lines.push(
				`${count}: a pass every ${(poll_interval_ns / 1e6).toFixed(0)} ms, for ${percent.toFixed(1)}% of a core`,
			);
		});
	}
	report(`Our CPU use over ${SECONDS} s, by the number of parked goroutines`, lines);
}
