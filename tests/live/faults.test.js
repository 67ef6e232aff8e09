// Things that go wrong around a recording. Each ends in a right result or a clear error.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { Background, withProgram } from "../support/processes.js";
import {
	assertNear,
	BINARY,
	execute,
	Folded,
	program,
	SANITIZED,
	scratch,
	succeed,
} from "../support/product.js";
import { asleep, exactTotal, GUEST, live, onHost, record, startRecording, timing } from "./live.js";

live("a full disk fails only that output, and leaves the old file whole", () => {
	fs.mkdirSync(scratch("small"));
	const script = `mount -t tmpfs -o size=16k none small; echo old > small/a.svg; ${BINARY} -q -o small/a.svg -o kept.folded -- sleep 0.1; echo $? $(ls -A small) $(cat small/a.svg)`;
	const { stdout, stderr } = succeed("unshare", ["--mount", "sh", "-c", script], {
		cwd: scratch(""),
	});
	assert.equal(stdout, "1 a.svg old\n");
	assert.match(stderr, /cannot write .*a.svg: No space left on device; free some space/);
	assert.ok(new Folded(fs.readFileSync(scratch("kept.folded"), "utf8")).sum() >= asleep(100000));
});

live("files are still written when standard output is a closed pipe", () => {
	succeed("sh", ["-c", `${BINARY} -q -o piped.folded -o - -- sleep 0.2 | true`], {
		cwd: scratch(""),
	});
	assert.ok(new Folded(fs.readFileSync(scratch("piped.folded"), "utf8")).sum() >= asleep(200000));
});

live("a target that is killed keeps its names", async () => {
	const target = new Background(program("planted"), ["deadlock"]);
	await target.says(/ready/);
	const recorder = await startRecording(["-p", target.pid]);
	await sleep(300);
	await target.stop();
	assert.equal(await recorder.ended, 0);
	const recording = new Folded(recorder.stdout);
	assert.ok(recording.sum(/^left;.*pthread_mutex_lock/) > 290000);
	assert.equal(recording.recording.ended_by, "exit");
});

onHost("in a storm of execs, every program has its own names and no time is missing", () => {
	const recording = record(
		["--", "sh", "-c", "for i in $(seq 500); do env sleep 0.001 & done; wait"],
		SANITIZED,
	);
	assert.equal(
		recording.details.filter(({ type, name }) => type === "thread" && name === "sleep").length,
		500,
	);
	assertNear(recording.sum(), exactTotal(recording), 10);
	assert.equal(recording.sum(/^sleep;(.*;)?(dash|env)\+0x.*nanosleep/), 0);
});

onHost(timing("a full ring buffer is counted, and its time stays visible"), async () => {
	const recorder = await startRecording(["--exact", "--timeline", "--", program("storm"), 4, 2]);
	recorder.child.kill("SIGSTOP");
	await sleep(1800);
	recorder.child.kill("SIGCONT");
	assert.equal(await recorder.ended, 0);
	const recording = new Folded(recorder.stdout);
	assert.ok(recording.recording.losses.ring_full > 0);
	assertNear(recording.sum(), exactTotal(recording), 10);
	assertNear(recording.sum(/\[stack lost\]/), recording.recording.stacks.lost_ns / 1000, 10);
});

const CHANGES = {
	"is replaced": (file) =>
		fs.renameSync((fs.copyFileSync(program("other.so"), `${file}.new`), `${file}.new`), file),
	"is cut short": (file) => fs.truncateSync(file, fs.statSync(file).size - 1000),
	"is replaced by a FIFO": (file) => (fs.rmSync(file), succeed("mkfifo", [file])),
	"is replaced by a link": (file) => (fs.rmSync(file), fs.symlinkSync(program("other.so"), file)),
};

for (const [change, apply] of Object.entries(CHANGES)) {
	onHost(`a library that ${change} while we read it never gets another's names`, async () => {
		const library = scratch(`${change.replaceAll(" ", "-")}.so`);
		fs.copyFileSync(program("first.so"), library);
		const script =
			"import ctypes, sys\nnap = ctypes.CDLL(sys.argv[1]).plugin_entry\nprint('ready', flush=True)\nwhile True: nap(1000)";
		await withProgram("/usr/bin/python3", ["-c", script, library], async ({ pid }) => {
			const during = new Background(SANITIZED, ["record", "-p", pid, "-d", 0.5]);
			await during.says(/Tracing/);
			await sleep(100);
			apply(library);
			assert.equal(await during.ended, 0, during.stderr);
			for (const recording of [new Folded(during.stdout), record(["-p", pid, "-d", 0.2])]) {
				assert.equal(recording.sum(/nap_in_other/), 0);
				assert.ok(
					recording.share(change.includes("cut") ? /nanosleep/ : /;nap_in_first;/) > 0.5,
				);
			}
		});
	});
}

const filesIn = (folder) =>
	fs
		.readdirSync(folder)
		.sort()
		.map((name) => `${folder}/${name}`);
const read = (...files) =>
	new Folded(succeed(BINARY, ["render", "--format", "recording", ...files]).stdout);

onHost(timing("intervals meet end to end, and add up to one recording made beside them"), (t) =>
	withProgram(program("timed"), ["naps", 60], async ({ pid }) => {
		const beside = await startRecording([
			"--timeline",
			"-p",
			pid,
			"-o",
			scratch("beside.folded"),
		]);
		const folder = scratch("intervals");
		const { stderr } = succeed(SANITIZED, [
			"record",
			"-q",
			"-p",
			pid,
			"--interval",
			1.5,
			"-d",
			4,
			"--label",
			"web1",
			"--output-dir",
			folder,
		]);
		await beside.stop("SIGINT");

		const parts = filesIn(folder).map((file) => read(file).recording);
		assert.equal(stderr, "");
		assert.deepEqual(
			parts.map((part) => [part.duration_ns, part.label]),
			[1.5e9, 1.5e9, 1e9].map((ns) => [ns, "web1"]),
		);
		parts
			.slice(1)
			.forEach((part, i) =>
				assertNear(part.start_ns, parts[i].start_ns + parts[i].duration_ns, 512),
			);

		const from = parts[0].start_ns - read(scratch("beside.folded")).recording.start_ns;
		const whole = read(
			scratch("beside.folded"),
			"--from",
			`${from}ns`,
			"--to",
			`${from + 4e9}ns`,
		);
		t.diagnostic(`${read(folder).sum()} µs in the intervals, and ${whole.sum()} beside them`);
		assertNear(read(folder).sum() / whole.sum(), 1, 0.001);
		assertNear(read(folder).sum(/;long_nap;/) / whole.sum(/;long_nap;/), 1, 0.01);
	}),
);

onHost(
	timing("--keep deletes only our oldest files, and after kill -9 each that is left opens"),
	() =>
		withProgram(program("timed"), ["naps", 60], async ({ pid }) => {
			const folder = scratch("kept");
			fs.mkdirSync(folder);
			scratch("kept/a-note.txt", "mine");
			const recorder = await startRecording([
				"-p",
				pid,
				"--interval",
				1,
				"--keep",
				2,
				"--output-dir",
				folder,
			]);
			await recorder.says(/(Wrote[^]*){3}/);
			await sleep(300);
			await recorder.stop("SIGKILL");
			const [note, ...files] = filesIn(folder);
			assert.deepEqual([fs.readFileSync(note, "utf8"), files.length], ["mine", 2]);
			for (const file of files) assert.ok(read(file).sum(/;long_nap;/) > 1e6);
		}),
);

onHost("recorders that share a folder each keep their own files, after a restart too", () =>
	withProgram(program("timed"), ["naps", 60], async ({ pid }) => {
		const folder = scratch("shared");
		const recordAs = (label, keep, seconds) =>
			new Background(BINARY, [
				...["record", "-p", pid, "--label", label, "--interval", 1, "-d", seconds],
				...["--keep", keep, "--output-dir", folder],
			]).ended;
		const labels = () =>
			filesIn(folder)
				.map((file) => read(file).recording.label)
				.sort();

		assert.deepEqual(
			await Promise.all([recordAs("a", 2, 3), sleep(100).then(() => recordAs("b", 2, 3))]),
			[0, 0],
		);
		assert.deepEqual(labels(), ["a", "a", "b", "b"]);
		assert.equal(await recordAs("a", 1, 1), 0);
		assert.deepEqual(labels(), ["a", "b", "b"]);
	}),
);

live("a continuous recording ends with its target, or at once if it cannot begin", async () => {
	const interval = GUEST ? 10 : 1;
	const target = new Background("sleep", [3 * interval]);
	const options = ["record", "--interval", "1h", "--output-dir", scratch("brief")];
	assert.match(execute(BINARY, [...options, "-n", "no-such-name"]).stderr, /no process is named/);
	succeed(BINARY, [...options, "-p", target.pid, "--interval", interval]);
	assert.match(String(filesIn(scratch("brief")).length), /^[1-3]$/);
	await target.ended;
});
