// From the start of a program that reads to its finished graph, beside perf's pipeline.
import { BINARY, FLAMEGRAPH_PL, program, scratch, succeed } from "../support/product.js";
import { interleave, medianOf, report } from "./measure.js";

const TARGET = `${program("known_io")} reads 500000`;

function timePipeline(script) {
	const start = performance.now();
	// perf mounts tracefs by itself.
	const { stdout, stderr } = succeed("unshare", ["--mount", "sh", "-ec", script], {
		cwd: scratch(""),
		timeout: 0,
	});
	return {
		seconds: (performance.now() - start) / 1000,
		target: Number(/took (\d+)/.exec(stdout)[1]) / 1e9,
		lost: Number(/samples and lost ([\d.]+)%/.exec(stderr)?.[1] ?? 0),
	};
}

export async function events() {
	if (!process.env.FLAMEGRAPH_DIR)
		return console.log("\nevents: skipped; set FLAMEGRAPH_DIR to a checkout of FlameGraph");
	const collapse = `perl ${process.env.FLAMEGRAPH_DIR}/stackcollapse-perf.pl`;
	const withPerf = (record) => () =>
		timePipeline(`${record} -N -m 8192 --call-graph dwarf -e syscalls:sys_enter_read -o perf.data ${TARGET}
			perf script --no-inline -i perf.data | ${collapse} | perl ${FLAMEGRAPH_PL} > out.svg; rm perf.data`);
	// perf drops what it cannot write in time, unless it can take the target's CPU.
	const peers = {
		perf: withPerf("perf record"),
		"perf, with priority over the target": withPerf("taskset 1 perf record -r 1"),
	};
	const results = await interleave(3, {
		untraced: () => timePipeline(TARGET),
		ours: () =>
			timePipeline(
				`${BINARY} -e syscalls:sys_exit_read --metric read-bytes -o out.svg -- ${TARGET}`,
			),
		...peers,
	});
	const figure = (name, field) => medianOf(results[name], field);
	const times = (name) =>
		`${name}: the reads take ${figure(name, "target").toFixed(2)} s, and all is done after ${figure(name, "seconds").toFixed(2)} s`;
	report("500,000 reads, to a finished graph", [
		...["untraced", "ours"].map(times),
		...Object.keys(peers).map(
			(name) =>
				`${times(name)}, ${(figure(name, "seconds") / figure("ours", "seconds")).toFixed(0)} times as long as ours; it lost ${figure(name, "lost")}% of the reads`,
		),
	]);
}
