// Runs the benchmarks that are named, or all of them.
import { clicking } from "./page.js";
import { redis, startup, switches } from "./collector.js";
import { events } from "./events.js";
import { collapsing, drawing } from "./renderer.js";

const tracing = { switches, redis, startup, events };
const benchmarks = { ...tracing, drawing, collapsing, clicking };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(benchmarks);

for (const name of chosen) {
	if (!benchmarks[name])
		throw new Error(`no benchmark ${name}; there are ${Object.keys(benchmarks).join(", ")}`);
	if (tracing[name] && process.getuid())
		console.log(`\n${name}: skipped, since tracing needs root`);
	else await benchmarks[name]();
}
