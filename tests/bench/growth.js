// The CPU time for ten times the recordings, threads, peers or files, in each kind of output.
import fs from "node:fs";

import { BINARY, scratch, succeed, stackKey } from "../support/product.js";
import { interleave, median, report } from "./measure.js";

const detail = (object) => `# offcpu-flame/1 ${JSON.stringify(object)}\n`;
const repeat = (count, make) => Array.from({ length: count }, (_, i) => make(i)).join("");
/** Ids do not come in order. */
const scattered = (i) => 1 + ((i * 7919) % 4000037);

const recording = (id, facts) =>
	detail({ type: "recording", id, metric: "off-cpu", unit: "us", duration_ns: 1e9, ...facts });

function thread(id, name, tid) {
	const stack = `${name};main;work;fsync;io_schedule_[k];schedule_[k]`;
	const key = stackKey(stack);
	return (
		`${stack} 1000\n` +
		detail({ type: "thread", id, pid: 1, tid, name, states: { D: { count: 1, ns: 1e6 } } }) +
		detail({
			type: "stack",
			id,
			key,
			weight: 1000,
			reason: "disk",
			state: "D",
			count: 1,
			tids: [tid],
		}) +
		detail({ type: "waits", id, key, tid, rows: [[tid, 1e6, 0, 0, 0, 0, 0]] })
	);
}

const timed = recording("a", { start_ns: 1, timeline: {} });
const INPUTS = {
	recordings: (count) =>
		repeat(
			count,
			(i) =>
				recording(`r${i}`, { start_ns: (i + 1) * 1e9 }) +
				thread(`r${i}`, "shop", scattered(i)),
		),
	"threads of one name": (count) =>
		timed + repeat(count, (i) => thread("a", "shop", scattered(i))),
	"threads of many names": (count) =>
		timed + repeat(count, (i) => thread("a", `shop-${i}`, scattered(i))),
};

/** A call site that calls this many peers. */
function peers(count) {
	const stack = "shop;main;call;recv;schedule_[k]";
	const endpoint = (role, name) =>
		detail({
			type: "endpoint",
			id: "a",
			role,
			name,
			count: 100,
			total_ns: 1e9,
			for_requests_ns: 1e9,
			histogram: [[1e7, 100]],
		});
	const peer = (i) => `port ${scattered(i)}`;
	return (
		`${stack} ${count * 1000}\n` +
		recording("a", { start_ns: 1, evidence: "sockets" }) +
		endpoint("served", "port 80") +
		repeat(count, (i) => endpoint("called", peer(i))) +
		detail({
			type: "stack",
			id: "a",
			key: stackKey(stack),
			weight: count * 1000,
			reason: "network",
			state: "S",
			count,
			evidence: ["request", "server"],
			causes: Array.from({ length: count }, (_, i) => ["peer", peer(i), 1e6]),
		})
	);
}

/** A folder with a file for each interval, and gaps between them. */
function folderOfIntervals(count) {
	const folder = fs.mkdtempSync(scratch("intervals-"));
	for (let i = 0; i < count; i++)
		fs.writeFileSync(
			`${folder}/${String(i).padStart(6, "0")}.folded`,
			recording(`r${i}`, { start_ns: (i + 1) * 6e10 }) + thread(`r${i}`, "shop", 1),
		);
	return folder;
}

const asFile = (make) => (count) => scratch(`${count}.folded`, make(count));
const CASES = [
	...Object.entries(INPUTS).map(([what, make]) => ({
		what,
		make: asFile(make),
		hasTimeline: what !== "recordings",
	})),
	{ what: "peers", make: asFile(peers) },
	{ what: "files of a folder", make: folderOfIntervals },
];

function cpuSeconds(input, ending) {
	const folder = fs.mkdtempSync(scratch("growth-"));
	// With room for all, so that the larger input is not also cut to size.
	const command = [
		BINARY,
		"render",
		"-q",
		"--max-size=500M",
		input,
		"-o",
		`${folder}/out.${ending}`,
	];
	const { stderr } = succeed("bash", [
		"-c",
		'TIMEFORMAT="%3U %3S"; time "$@"',
		"bash",
		...command,
	]);
	fs.rmSync(folder, { recursive: true });
	const [user, system] = stderr.trim().split(/\s+/).slice(-2).map(Number);
	return user + system;
}

export async function growth() {
	for (const { what, make, hasTimeline } of CASES) {
		const [few, many] = [4000, 40000].map(make);
		const lines = [];
		for (const ending of ["svg", "html", "md", ...(hasTimeline ? ["otf2"] : [])]) {
			const runs = await interleave(3, {
				few: () => cpuSeconds(few, ending),
				many: () => cpuSeconds(many, ending),
			});
			const [small, large] = [median(runs.few), median(runs.many)];
			lines.push(
				`${ending}: ${small.toFixed(2)} s and ${large.toFixed(2)} s, ${(large / small).toFixed(1)} times`,
			);
		}
		report(`CPU time for 4,000 and 40,000 ${what}`, lines);
	}
}
