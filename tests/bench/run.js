// Runs the benchmarks that are named, or all but the slow ones.
import { clicking } from "./page.js";
import { neighbour, pgbench, python, redis, startup, switches } from "./collector.js";
import { continuous, merging, top } from "./endurance.js";
import { events } from "./events.js";
import { gate } from "./gate.js";
import { goroutines } from "./go.js";
import { growth } from "./growth.js";
import { frameworks } from "./interpreters.js";
import { java, node } from "./jit.js";
import { collapsing, drawing } from "./renderer.js";
import { tasks } from "./tasks.js";
import { windows } from "./windows.js";

const slow = { continuous, frameworks, gate, tasks, top, windows };
const tracing = {
	switches,
	python,
	goroutines,
	java,
	node,
	redis,
	neighbour,
	pgbench,
	startup,
	events,
	merging,
	...slow,
};
const benchmarks = { ...tracing, drawing, collapsing, clicking, growth };
const chosen =
	process.argv.length > 2
		? process.argv.slice(2)
		: Object.keys(benchmarks).filter((name) => !slow[name]);

for (const name of chosen) {
	if (!benchmarks[name])
		throw new Error(`no benchmark ${name}; there are ${Object.keys(benchmarks).join(", ")}`);
	if (tracing[name] && process.getuid())
		console.log(`\n${name}: skipped, since tracing needs root`);
	else await benchmarks[name]();
}
