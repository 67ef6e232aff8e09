// The still picture and the report, as files. tests/browser has what needs a script.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import {
	incident,
	LOCK_STACK,
	MS,
	recording,
	repeated,
	SECOND,
	service,
	SERVICE_FLAGS,
	IDLE_STACK,
} from "../browser/recordings.js";
import { largeFolded } from "../support/inputs.js";
import {
	asFolded,
	assertNear,
	data,
	Folded,
	framesOf,
	randomSource,
	ROOT,
	run,
	scratch,
} from "../support/product.js";

const draw = (...args) => run(["render", ...args]).stdout;
const page = (...args) => run([...args, "--format=html"]).stdout;
const textOf = (markup) => markup.replace(/<\/(td|th)>/g, "|").replace(/<[^>]*>/g, "");
const sectionOf = (html, title) =>
	textOf(new RegExp(`<summary>${title}</summary>([^]*?)</details>\n`).exec(html)[1]);
const heightOf = (svg) => Number(/height="(\d+)"/.exec(svg)[1]);
const headlineOf = (html) => /<p class="headline">.*/.exec(html)[0];
const chain = (name, count) => Array.from({ length: count }, (_, i) => name + i).join(";");

/** The labels of the first panel from the root up, so many pixels from its left edge. */
function column(svg, offset = 1) {
	const frames = framesOf(svg).filter(
		({ x, width }) => x <= 10 + offset && 10 + offset < x + width,
	);
	return frames
		.filter(({ y }) => y <= frames[0].y)
		.sort((a, b) => b.y - a.y)
		.map(({ label }) => label);
}

const lockWait = (frames, tid = 11, ms = 500) => ({
	frames,
	reason: "lock",
	tid,
	waits: repeated(10, SECOND, 0, ms * MS),
});
const drawStalls = (stacks, ...flags) =>
	draw(scratch("stalls.folded", recording(10 * SECOND, stacks)), "--stall-pattern=.", ...flags);

test("the compact picture keeps the program's frames, the blocking call, the reason and the waker", () => {
	const svg = draw(...service());
	assert.deepEqual(column(svg, 500), [
		"all stalls",
		"worker-*",
		"serve",
		"std::layer0 … std::layer11 (12 frames)",
		"checkout",
		"reserve",
		"pthread_mutex_lock",
		"futex_wait",
		"woken by",
		"save",
		"worker-2",
	]);
	const { x, y } = framesOf(svg).find(({ name }) => name === "reserve");
	assert.match(svg, new RegExp(`<g class="badge"><rect x="${x}" y="${y}"[^>]*><text[^>]*>1<`));
	assert.equal(asFolded(scratch("compact.svg", svg)), asFolded(service()[0]));
});

test("an interpreter's native frames are left out, and a library that branches gets a box for each branch", () => {
	const python = (branch) =>
		[
			"app;_start;Py_RunMain;_PyEval_EvalFrameDefault;view (shop.py);method_vectorcall;fetch (shop.py)",
			"PyObject_Call;get (client/api.py);send (client/pool.py)",
			`${branch} (socket.py);inner (socket.py);python3.11+0x12;sem_wait;futex_wait_[k];schedule_[k]`,
		].join(";");
	assert.deepEqual(
		column(drawStalls([lockWait(python("a")), lockWait(python("b"), 12)])).slice(2, 7),
		[
			"view (shop.py)",
			"fetch (shop.py)",
			"get (client/api.py) … send (client/pool.py) (2 frames)",
			"a (socket.py) … inner (socket.py) (2 frames)",
			"sem_wait",
		],
	);
});

test("a framework that no rule knows is folded too, once it would not fit", () => {
	const svg = drawStalls([
		lockWait(`app;${chain("layer", 150)};pthread_mutex_lock;futex_wait_[k];schedule_[k]`),
	]);
	assert.ok(heightOf(svg) < 600);
	assert.deepEqual(column(svg).slice(2, 4), ["layer0 … layer141 (142 frames)", "layer142"]);
});

test("--frames all, --idle show and a palette draw every frame with its own sum", () => {
	const file = data("captures/postgres-before.folded");
	const sums = new Map();
	for (const { text, weight } of new Folded(asFolded(file)).stacks)
		text.split(";").forEach((_, i, names) => {
			const path = names.slice(0, i + 1).join(";");
			sums.set(path, (sums.get(path) ?? 0) + weight);
		});
	const expected = [...sums].map(
		([path, sum]) =>
			`${path
				.split(";")
				.at(-1)
				.replace(/_\[k\]$/, "")} (${sum.toLocaleString("en")} x`,
	);
	for (const flag of ["--frames=all", "--idle=show", "--colors=io"]) {
		const frames = framesOf(
			draw(file, flag, "--stall-pattern=.", "--per-thread", "--minwidth=0", "--countname=x"),
		);
		assert.deepEqual(
			frames
				.slice(1)
				.map(({ tooltip }) => tooltip.replace(/, [\d.]+%\)$/, ""))
				.sort(),
			expected.sort(),
		);
	}
});

test("folding never changes the figure of a frame of the program, in random profiles", () => {
	const random = randomSource(18);
	const names = ["own0", "own1", "own2", "std::a", "std::b", "start_thread", "x+0x10"];
	for (let round = 0; round < 5; round++) {
		const stacks = Array.from({ length: 30 }, () => {
			const frames = Array.from({ length: 1 + random(9) }, () => names[random(names.length)]);
			return `app;${frames.join(";")};do_syscall_64_[k];pipe_read_[k];schedule_[k] ${1 + random(999)}\n`;
		});
		const file = scratch("random.folded", stacks.join(""));
		const sums = (...flags) => {
			const frames = framesOf(
				draw(file, "--stall-pattern=.", "--minwidth=0", "--countname=x", ...flags),
			);
			const weightOf = ({ tooltip }) =>
				Number(/\(([\d,]+) x/.exec(tooltip)[1].replace(",", ""));
			return ["own0", "own1", "own2", "pipe_read"].map((own) =>
				frames
					.filter(({ name }) => name === own)
					.reduce((sum, frame) => sum + weightOf(frame), 0),
			);
		};
		assert.deepEqual(sums(...(round % 2 ? ["--reverse"] : [])), sums("--frames=all"));
	}
});

test("with no finding, the stalls keep the scale of the idle time", () => {
	const quiet = recording(10 * SECOND, [
		{ frames: "worker-1;reserve;[preempted]", reason: "preempted", tid: 11, waits: [[0, MS]] },
		{ frames: IDLE_STACK, reason: "condition", tid: 13, waits: [[0, 9 * SECOND]] },
	]);
	const svg = draw(scratch("quiet.folded", quiet), ...SERVICE_FLAGS);
	const widths = Object.fromEntries(framesOf(svg).map(({ name, width }) => [name, width]));
	assert.deepEqual([widths["all stalls"], widths.reserve, widths.next_job], [3, undefined, 1180]);
	assert.match(svg, />none is large enough to be a finding/);
});

test("a Flask service fits on a screen, with its requests' time and the holder of its lock", () => {
	const file = incident("flask");
	const png = run(["render", file, "--format=png"]).bytes;
	assert.ok(png.readUInt32BE(20) <= 1000 && heightOf(draw(file, "--frames=all")) > 1000);

	const svg = draw(file);
	assert.ok(column(svg, 500).includes("update_cart (flask_shop.py)"));
	// Seven or eight requests are in flight, and each holds the lock while it sleeps for 20 ms.
	const lock = framesOf(svg).find(({ name }) => name === "waiting for a lock");
	assertNear(lock.width / 1180, 6.7 / 7.8, 0.02);
	assert.match(
		column(svg, 500).join("; "),
		/^gunicorn.*; waiting for a lock: 13\d ms; .*update_cart.*; its holder: gunicorn.*; waiting in a sleep.*; write_through/,
	);
});

test("a box is named only by frames that most of its time has", () => {
	const stack = (frames, ms) =>
		lockWait(
			`app;serve;std::run;${frames}save;pthread_mutex_lock;futex_wait_[k];schedule_[k]`,
			11,
			ms,
		);
	const labelOf = (...stacks) =>
		framesOf(drawStalls(stacks)).find(({ name }) => name === "std::run").label;
	assert.equal(labelOf(stack("", 900), stack("std::rare;", 0.042)), "std::run");
	assert.equal(
		labelOf(stack("", 1), stack("std::usual;", 900)),
		"std::run … std::usual (2 frames)",
	);
});

test("two findings in one function each have a line as long as their time", () => {
	const svg = drawStalls([
		lockWait(
			"app;save;pthread_mutex_lock;do_syscall_64_[k];futex_wait_[k];schedule_[k]",
			11,
			600,
		),
		{
			...lockWait("app;save;fsync;do_syscall_64_[k];io_schedule_[k];schedule_[k]", 12, 200),
			reason: "disk",
		},
		lockWait(
			"app;load;pthread_mutex_lock;do_syscall_64_[k];futex_wait_[k];schedule_[k]",
			13,
			200,
		),
	]);
	const lines = [...svg.matchAll(/data-number="(\d)"><rect x=".*?" y=".*?" width="(.*?)"/g)];
	assert.deepEqual(lines.map(([, number, width]) => `${number} ${width / 1180}`).sort(), [
		"1 0.6",
		"2 0.2",
		"3 0.2",
	]);
	assert.match(
		svg,
		/<title>save \(8.00 s, 80.00%; finding 1 has 6.00 s; finding \d has 2.00 s\)/,
	);
});

test("the tables count goroutines, each thread once, and the program's own functions first", () => {
	const go = page("report", incident("parked"));
	assert.match(sectionOf(go, "Time by reason, in goroutines"), /^[^]*?\nlock\|/);
	assert.match(sectionOf(go, "Functions, in goroutines"), /main.updateCart/);

	const flask = page("report", incident("flask"));
	assert.match(sectionOf(flask, "Functions").split("\n")[3], /^(update_)?cart \(flask_shop.py\)/);
	assert.match(sectionOf(flask, "Time by thread"), /tid \d+ ran for .* and slept for [\d.]+ s/);

	// Each of the sample's threads first waits under the name of the one that started it.
	const shop = page("report", `${ROOT}samples/shop-before.folded`);
	const rows = sectionOf(shop, "Time by thread");
	const pools = [...rows.matchAll(/\((\d+) threads\)/g)].reduce(
		(sum, [, count]) => sum + Number(count),
		0,
	);
	assert.ok(pools >= 6 && pools <= 13, rows);
});

test("a diff's heading has the headline's figures, and nothing falls by more than it was", () => {
	const sides = ["before", "after"].map((side) => data(`captures/postgres-${side}.folded`));
	const svg = run(["diff", ...sides]).stdout;
	const [, before, after, change] = /Stall time went from (.*?) to (.*?) \((.*?)\)/.exec(svg);
	assert.ok(svg.includes(`>Stalls: ${before} → ${after} (${change})<`));

	const shop = ["before", "after"].map((side) => `${ROOT}samples/shop-${side}.folded`);
	const { findings, minor, ...whole } = JSON.parse(
		run(["diff", ...shop, "--format=json"]).stdout,
	);
	for (const { interval, before: was } of [...findings, ...minor].filter((each) => each.interval))
		assert.ok(interval[0] >= -was.weight * whole.before.factor * 1.000001, String(interval));
	assert.doesNotMatch(run(["diff", ...shop]).stdout, /[-+]&lt;0.1%|\d{4}%|% within the noise/);
});

test("a finding with no function of the program is marked on the call that blocked", () => {
	const svg = drawStalls([
		lockWait("app;std::run;pthread_mutex_lock;do_syscall_64_[k];futex_wait_[k];schedule_[k]"),
	]);
	const { y } = framesOf(svg).find(({ name }) => name === "pthread_mutex_lock");
	assert.match(svg, new RegExp(`<g class="badge"><rect x="10" y="${y}"`));
});

test("unsure time is hatched, and time that is known to be idle is not", () => {
	const file = scratch(
		"unsure.folded",
		"app;main;ask;read;do_syscall_64_[k];pipe_read_[k];schedule_[k] 9000000\n",
	);
	const hatched = (svg) =>
		/<title>app [^<]*<\/title><rect[^>]*><rect[^>]*url\(#hatch\)/.test(svg);
	assert.deepEqual(
		[hatched(draw(file)), hatched(draw(file, "--idle-pattern=ask"))],
		[true, false],
	);
});

test("the headline is the same however the graph is drawn", () => {
	for (const flag of ["--idle=show", "--flamechart", "--frames=all"])
		assert.equal(
			headlineOf(page("report", ...service(), flag)),
			headlineOf(page("report", ...service())),
			flag,
		);
});

test("--negate leaves every figure and sign as it is", () => {
	const tooltips = (...flags) =>
		framesOf(run(["render", ...flags], { input: "a;b 1 9\na;c 5 2\n" }).stdout).map(
			({ tooltip }) => tooltip,
		);
	assert.deepEqual(tooltips("--negate"), tooltips());
});

test("a function's callers count stalls only, and a pool opens into its threads", () => {
	const html = page("report", ...service());
	assert.match(sectionOf(html, "Functions"), /checkout\S*Callers: serve \(9.00 s\)/);
	assert.match(
		sectionOf(html, "Time by thread"),
		/worker-\* \(3 threads\)worker-1, tid 11: stalled for 6.00 s, idle for 0 ns.\nworker-2, tid 12: stalled for 3.00 s/,
	);
});

test("each row of a histogram counts the waits that its label says, and a diff's sides share rows and scale", () => {
	const waits = (lengths) =>
		recording(10 * SECOND, [
			{
				frames: LOCK_STACK,
				reason: "lock",
				tid: 11,
				waits: lengths.map((ms, i) => [i * SECOND, ms * MS]),
			},
		]);
	const before = scratch("before.folded", waits([250, 260, 265, 265, 270, 530]));
	const html = page("diff", before, scratch("after.folded", waits([540, 900])), ...SERVICE_FLAGS);
	assert.match(
		sectionOf(html, "How long each wait took"),
		/Before\|After\|\nunder 268 ms\|4\|\|0\|\|\nunder 537 ms\|2\|\|0\|\|\nunder 1.07 s\|0\|\|2\|\|/,
	);
	assert.deepEqual(
		[...html.matchAll(/class="bar"><span style="width:([\d.]+)%/g)].map(([, width]) =>
			Number(width),
		),
		[100, 0, 50, 0, 0, 50],
	);
});

test("a diff's heading has the largest change either way", () => {
	const side = (name, lengths) =>
		scratch(
			name,
			recording(
				10 * SECOND,
				lengths.map((ms, i) =>
					lockWait(LOCK_STACK.replace("reserve", `step${i}`), i + 1, ms),
				),
			),
		);
	const svg = run([
		"diff",
		side("before.folded", [900, 800, 700, 1]),
		side("after.folded", [100, 100, 100, 500]),
		"--stall-pattern=.",
	]).stdout;
	assert.deepEqual(
		[...svg.matchAll(/>(Shrank|Grew): [^<]*(step\d)/g)].map(
			([, change, step]) => `${change} ${step}`,
		),
		["Shrank step0", "Shrank step1", "Shrank step2", "Grew step3"],
	);
});

test("--normalize leaves a metric's change in sight, and its histogram has both sides", () => {
	const file = data("versions/1/metrics.folded");
	const longer = scratch(
		"longer.folded",
		fs.readFileSync(file, "utf8").replace(/"duration_ns":(\d+)/g, '"duration_ns":$10'),
	);
	const html = page("diff", file, longer, "--normalize");
	assert.match(/<div class="metrics">\n<p>.*/.exec(html)[0], /\(-90%\)/);
	assert.match(html, /How long each took<\/figcaption><table[^>]*><thead>.*>Before<.*>After</);
});

test("a picture that was cut keeps its stacks when it is drawn again at the same size", () => {
	const once = scratch(
		"once.svg",
		run(["render", "--max-size=200k"], { input: largeFolded(3000) }).stdout,
	);
	const twice = draw(once, "--max-size=200k");
	assert.ok(Buffer.byteLength(twice) <= 200000);
	assert.equal(asFolded(scratch("twice.svg", twice)), asFolded(once));
});
