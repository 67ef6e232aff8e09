// Diffs and the gate on the incidents' recordings, and the noise on seeded, made-up ones.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { judge, leadOf, readCases } from "../incidents/labels.js";
import {
	assertNear,
	assertRefused,
	attempt,
	BINARY,
	data,
	execute,
	findingsOf,
	randomSource,
	ROOT,
	run,
	scratch,
	stackKey,
} from "../support/product.js";

const FIXED = path.join(ROOT, "tests/incidents/fixed");
const incident = (name) => path.join(ROOT, "tests/incidents/recordings", `${name}.folded.gz`);
const fixed = (name) => path.join(FIXED, `${name}.folded.gz`);

function gate(before, after, args = [], runner = attempt) {
	const command = ["diff", before, after, "--format", "json", "--fail-above", "10%", ...args];
	const { status, stdout, stderr } = runner(command);
	assert.ok([0, 3, 4].includes(status), stderr);
	return { ...JSON.parse(stdout), fails: status === 3, status, stderr };
}

for (const label of readCases().filter(({ file }) => /fixed/.test(fs.readFileSync(file)))) {
	test(`${label.name}: the fault fails the gate with its cause first, and the fix passes`, () => {
		const worse = gate(fixed(label.name), incident(label.name));
		const better = gate(incident(label.name), fixed(label.name));

		assert.ok(worse.fails, worse.headline);
		assert.match(leadOf(worse), /^(New|Grew): /);
		assert.equal(judge(label, worse), "right", leadOf(worse));
		assert.equal(better.status, 0, better.gate.sentence);
		assert.match(leadOf(better), /^(Removed|Shrank): /);
		assert.equal(better.findings[0].function, worse.findings[0].function);
	});
}

test("the basis follows from the sides, and --per-second overrides it", () => {
	const basisOf = (name, ...args) => gate(fixed(name), incident(name), args).basis;

	assert.equal(basisOf("php-fpm-upstream"), "per-request");
	assert.equal(basisOf("php-fpm-upstream", "--per-second"), "per-second");
	assert.equal(basisOf("shell-make-serial"), "per-run");
	assert.equal(basisOf("python-batch-client"), "per-call");
	assert.match(
		gate(fixed("php-fpm-upstream"), incident("php-fpm-upstream")).headline,
		/^Requests went from .* to .*, at [\d,.]+ → [\d,.]+ a second\./,
	);
});

test("where waits for a peer were sampled, the exact time of the calls is compared", () => {
	const pair = [20, 25].map((ms) => data(`captures/flask-upstream-${ms}ms.folded.gz`));
	const { fails, findings } = gate(...pair);
	const [low, high] = findings[0].interval;

	assert.ok(fails);
	assert.match(findings[0].function, /^fetch_price/);
	assert.ok(low > 2500 && low < 5000 && high > 5000 && high < 7500, `${low} to ${high} µs`);
});

test("requests on one side only get a warning that names the basis", () => {
	const { stderr } = gate(fixed("postgres-table-lock"), incident("postgres-table-lock"));
	assert.match(stderr, /Only BEFORE has answered requests.* compared per second/);
});

test("a side's totals do not depend on the other file", () => {
	const others = ["postgres-idle", "postgres-table-lock", "redis-debug-sleep"].map(incident);
	const sides = others
		.map((other) => gate(other, incident("postgres-row-lock")).after)
		.map(({ stall_total, idle_total, reasons }) => ({ stall_total, idle_total, reasons }));
	for (const side of sides) assert.deepEqual(side, sides[0]);
});

test("a recording does not differ from its own picture, whatever was cut to fit", () => {
	const random = randomSource(16);
	const stack = () => Array.from({ length: 14 }, () => ["left", "right"][random(2)]).join(";");
	const lines = Array.from(
		{ length: 9000 },
		() => `t;main;${stack()};fsync ${1 + random(900)}\n`,
	);
	for (const file of [scratch("many.folded", lines.join("")), incident("postgres-row-lock")]) {
		for (const size of ["90k", "150k", "10M"]) {
			run(["render", file, "--max-size", size, "-o", scratch("own.svg")]);
			for (const pair of [
				[file, scratch("own.svg")],
				[scratch("own.svg"), file],
			]) {
				const { fails, findings, headline } = gate(...pair);
				assert.deepEqual([fails, findings], [false, []]);
				assert.match(headline, /\([+-]0%\)/);
			}
		}
	}
});

const detail = (object) => `# offcpu-flame/1 ${JSON.stringify(object)}\n`;

let made = 0;

/** A recording of 100 s. Each wait is a stack, its reason, and its lengths in microseconds. */
function recording(waits, folder = "") {
	const id = `run${made++}`;
	const text = waits.map(([stack, reason, lengths]) => {
		const weight = lengths.reduce((sum, us) => sum + us);
		const histogram = lengths.map((us) => [us * 1000, 1]);
		const facts = { key: stackKey(stack), weight, reason, count: lengths.length, histogram };
		const state = reason === "preempted" ? "R" : "D";
		return `${stack} ${weight}\n${detail({ type: "stack", id, state, ...facts })}`;
	});
	const facts = { metric: "off-cpu", unit: "us", start_ns: made * 1e12, duration_ns: 1e11 };
	return scratch(
		`${folder}${id}.folded`,
		text.join("") + detail({ type: "recording", id, ...facts }),
	);
}

const exponential = (random, count, mean) =>
	Array.from({ length: count }, () => Math.ceil(-mean * Math.log(1 - random())));
const syncs = (lengths) => ["t;main;save;fsync;io_schedule_[k]", "disk", lengths];
const quickly = (args) => execute(BINARY, args);

test("with one run a side, chance seldom fails the gate, and twice the time always does", () => {
	const random = randomSource(1);
	const side = (count, mean) => recording([syncs(exponential(random, count, mean))]);
	let alarms = 0;
	for (let round = 0; round < 60; round++) {
		const count = [5, 30, 300][round % 3];
		alarms += gate(side(count, 1e5), side(count, 1e5), [], quickly).fails;
		if (count === 300) assert.ok(gate(side(count, 1e5), side(count, 2e5), [], quickly).fails);
	}
	// Half of what a 95% interval leaves out lies above it: 1.5 are expected at most.
	assert.ok(alarms <= 3, `${alarms} of 60`);
});

test("with too few waits the gate cannot tell, and says how many runs would do", () => {
	const few = gate(recording([syncs([2e5, 9e5, 4e5])]), recording([syncs([3e5, 14e5, 5e5])]));

	assert.deepEqual([few.status, few.findings], [4, []]);
	assert.ok(few.gate.runs_needed >= 3);
	assert.match(few.stderr, /cannot tell.*within the noise.*About [\d,]+ runs a side would do/);
});

test("with several runs, the interval is Student's, of the ratio", () => {
	const folder = (name, weights) => {
		fs.mkdirSync(scratch(name));
		weights.forEach((weight, i) => scratch(`${name}/${i}.folded`, `${syncs()[0]} ${weight}\n`));
		return scratch(name);
	};
	const [low, near, high] = [1000, 1150, 1500].map((mean) =>
		folder(`mean-${mean}`, [mean - 100, mean, mean + 100]),
	);
	// The logarithms of the runs have variances of 0.01008 and 0.00446, and their means lie 0.00335
	// and 0.00148 below those of the sides. Welch gives three degrees of freedom.
	const factor = Math.exp(0.00335 - 0.00148 + 3.18 * Math.sqrt((0.01008 + 0.00446) / 3));
	const { fails, findings } = gate(low, high);

	assert.ok(fails);
	// The closest pair of runs, less the 2% by which a pair must differ, is above that interval's end.
	assertNear(findings[0].interval[0], 1000 * (1400 / 1100 / Math.exp(0.02) - 1), 1);
	assertNear(findings[0].interval[1], 1500 * factor - 1000, 1);
	assert.match(run(["diff", low, high, "--format", "md"]).stdout, /95% interval/);
	assert.deepEqual([gate(low, near).fails, gate(low, near).findings], [false, []]);
});

test("waiting for a CPU is reported apart, and gates only when asked for", () => {
	const steady = syncs(Array(200).fill(1e5));
	const queued = (us) => ["t;main;work;schedule_[k]", "preempted", Array(200).fill(us)];
	const pair = [recording([steady, queued(1e4)]), recording([steady, queued(1e5)])];
	const { fails, findings, notes } = gate(...pair);

	assert.deepEqual([fails, findings], [false, []]);
	assert.match(notes.join(), /Waiting for a CPU went from 20\.0 ms\/s to 200 ms\/s/);
	assert.ok(gate(...pair, ["--reason", "preempted"]).fails);
});

test("a large new wait is mentioned even where it counts as idle", () => {
	const steady = syncs(Array(200).fill(1e5));
	const nap = ["u;main;back_off;nanosleep", "sleep", Array(50).fill(1e6)];
	const pair = [recording([steady]), recording([steady, nap])];
	const { stdout } = run(["diff", ...pair, "--format", "md", "--idle-pattern", "back_off"]);

	assert.match(stdout, /now spends 50\.0 s .*back.?_off.* counts as idle/);
});

test("--slower-than keeps less as the limit rises, and says why there are no requests", () => {
	const stallsAbove = (limit) =>
		findingsOf(incident("mariadb-row-lock"), "--slower-than", limit).stall_total;
	const weights = ["1us", "2ms", "p50", "p99", "1h"].map(stallsAbove);

	assert.deepEqual(
		weights,
		[...weights].sort((a, b) => b - a),
	);
	// 45 of its 69 requests took 503 ms, nearly all of it in waits.
	assertNear(weights[3] / (45 * 503e3), 1, 0.01);
	assert.equal(weights[4], 0);
	for (const [file, why] of [
		[data("versions/1/metrics.folded"), /no evidence of them/],
		[incident("postgres-table-lock"), /answered none/],
		[incident("redis-idle"), /record it under load/],
		[incident("shell-make-serial"), /accepts no connections/],
	])
		assertRefused(attempt(["report", "--slower-than", "p99", file]), 1, why);
});
