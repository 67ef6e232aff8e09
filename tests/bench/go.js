// What sampling goroutines costs, at several counts of them.
import { withProgram } from "../support/processes.js";
import { BINARY, Folded, program, succeed } from "../support/product.js";
import { report } from "./measure.js";

const SECONDS = 10;

export async function goroutines() {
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
