// A recording of tests/programs/flood.c, with what its server and its client say themselves.
import { Background, freePort, withProgram } from "./processes.js";
import { BINARY, Folded, program, scratch, succeed } from "./product.js";

let recordings = 0;

/** The two share one CPU, so that all the cost of tracing comes out of their requests. */
export async function recordFlood({ overTcp = true, seconds, stalls = 0, options = [] }) {
	const file = scratch(`flood-${++recordings}.folded`);
	const address = overTcp ? await freePort() : `${file}.socket`;
	const pinned = (...args) => ["1", program("flood"), ...args];
	return withProgram("taskset", pinned("serve", address), async (server) => {
		const args = ["record", "-p", server.pid, "-o", file, "--budget", 1, ...options];
		const recorder = new Background(BINARY, args);
		await recorder.says(/Tracing/);
		const client = new Background("taskset", pinned("ask", address, seconds, stalls));
		await client.ended;
		await recorder.stop("SIGINT");
		const recording = new Folded(succeed("cat", [file]).stdout);
		return Object.assign(recording, {
			file,
			printed: server.stdout,
			said: recorder.stderr,
			requests: Number(/requests (\d+)/.exec(client.stdout)[1]),
			served: recording.details.find(({ role }) => role === "served"),
		});
	});
}
