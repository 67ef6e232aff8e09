// How a recording starts and ends, and what happens when it cannot.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { Background, withProgram } from "../support/processes.js";
import {
	asFolded,
	assertNear,
	assertRefused,
	BINARY,
	execute,
	Folded,
	program,
	ROOT,
	scratch,
	succeed,
} from "../support/product.js";
import { asleep, live, onHost, record, startRecording } from "./live.js";

const attempt = (...args) => execute(BINARY, args);
const isRunning = (pid) => /^[^Z]/.test(execute("ps", ["-o", "stat=", "-p", pid]).stdout);

async function eventually(condition) {
	for (let tries = 0; !condition(); tries++) {
		assert.ok(tries < 200, `never came true: ${condition}`);
		await sleep(50);
	}
}

live("the default command writes an SVG to standard output and a summary to standard error", () =>
	withProgram(program("planted"), ["sleep"], ({ pid }) => {
		const { stdout, stderr } = succeed(BINARY, ["-p", pid, "-d", 0.5]);
		succeed("xmllint", ["--noout", "-"], { input: stdout });
		assert.match(stderr, /in a sleep in planted_wait → usleep[^]*Stacks are complete for/);
		assert.match(asFolded(scratch("main.svg", stdout)), /;planted_wait;usleep;/);
		assert.equal(succeed(BINARY, ["-q", "-p", pid, "-d", 0.1]).stderr, "");
	}),
);

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
	live(`${signal} ends the recording early, with its true length`, () =>
		withProgram(program("planted"), ["deadlock"], async ({ pid }) => {
			const began = performance.now();
			const recorder = await startRecording(["-p", pid, "-d", "10m"]);
			await sleep(200);
			assert.equal(await recorder.stop(signal), 0);
			const recording = new Folded(recorder.stdout);
			const length = recording.recording.duration_ns / 1000;
			assert.ok(length >= 190000 && length < (performance.now() - began) * 1000);
			assertNear(recording.sum(/^left;/), length, 2);
		}),
	);
}

for (const flag of ["-p", "-t"]) {
	live(`the exit of a ${flag} target that nobody reaps ends the recording`, async () => {
		const parent = new Background("sh", ["-c", "sleep 60 & echo $!; exec sleep 60"]);
		const pid = Number((await parent.says(/\d+/))[0]);
		const recorder = await startRecording([flag, pid, "-d", "2m"]);
		await sleep(100);
		process.kill(pid);
		assert.equal(await recorder.ended, 0);
		assertRefused(attempt(flag, pid), 1, /has exited already/);
		await parent.stop();
		const recording = new Folded(recorder.stdout);
		assert.equal(recording.recording.ended_by, "exit");
		assert.ok(recording.sum(/^sleep;.*;clock_nanosleep;/) > 90000, recording.text);
	});
}

live("a command's output and failure are reported, and its profile still written", () => {
	const { status, stdout, stderr } = attempt(
		"record",
		"--",
		"sh",
		"-c",
		"echo hello; sleep 0.05; exit 7",
		"secret",
	);
	assert.equal(status, 1);
	assert.match(stderr, /hello[^]*sh failed with exit status 7/);
	assert.ok(new Folded(stdout).sum(/^sleep;/) >= asleep(50000));
	assert.doesNotMatch(stdout, /hello|secret/);
	assertRefused(
		attempt("--", "/no/such/program"),
		1,
		/cannot run '\/no\/such\/program': No such file/,
	);
});

live("a command keeps our limits, priority and signals, and can run as another user", () => {
	const probe = "ulimit -Sn; nice; grep SigBlk /proc/self/status; id -un";
	const { stdout } = succeed("sh", [
		"-c",
		`ulimit -Sn 500; ${BINARY} -q -o /dev/null --user nobody -- bash -c '${probe}'`,
	]);
	assert.equal(stdout, `500\n${succeed("nice", []).stdout}SigBlk:\t0000000000000000\nnobody\n`);
});

live("-d ends a command that outlasts it, with its children", async () => {
	const { printed } = record(["-d", "200ms", "--", "sh", "-c", "sleep 60 & echo $$ $!; wait"]);
	for (const pid of printed.trim().split(" ")) await eventually(() => !isRunning(pid));
});

live("it says that -d will end a command, before the command starts", () => {
	const { stderr } = attempt("record", "-d", "5s", "--", "echo", "started");
	assert.match(
		stderr,
		/^Tracing echo for 5.00 s, and killing it then .*leave -d out.*\nstarted\n/,
	);
});

live("after kill -9 nothing stays loaded or running, and the old file is whole", async () => {
	const folder = scratch("killed");
	fs.mkdirSync(folder);
	fs.writeFileSync(`${folder}/old.svg`, "the old picture");
	const recorder = await startRecording([
		"-o",
		`${folder}/old.svg`,
		"--",
		"sh",
		"-c",
		"echo $$; exec sleep 60",
	]);
	const command = (await recorder.says(/^\d+$/m))[0];
	const programs = [
		...succeed("sh", ["-c", `cat /proc/${recorder.pid}/fdinfo/*`]).stdout.matchAll(
			/prog_id:\s*(\d+)/g,
		),
	];
	const isLoaded = ([, id]) => !execute("/usr/sbin/bpftool", ["prog", "show", "id", id]).status;
	assert.ok(programs.length && programs.every(isLoaded));
	await recorder.stop("SIGKILL");
	await eventually(() => !programs.some(isLoaded) && !isRunning(command));
	assert.deepEqual(fs.readdirSync(folder), ["old.svg"]);
	assert.equal(fs.readFileSync(`${folder}/old.svg`, "utf8"), "the old picture");
});

live("the graph of a program that never waits says so", () =>
	withProgram(program("odd_code"), ["busy"], ({ pid }) => {
		const recording = record(["-p", pid, "-d", "50ms", "--state", "S,D"]);
		assert.match(succeed(BINARY, ["render", recording.file]).stdout, />No waits were recorded/);
	}),
);

live("each error gets one line, before the recording starts", () =>
	withProgram(program("planted"), ["join"], ({ pid }) => {
		const target = ["-p", pid, "-d", "1h"];
		const thread = fs.readdirSync(`/proc/${pid}/task`).find((id) => Number(id) !== pid);
		fs.copyFileSync(BINARY, scratch("for-nobody"));
		assertRefused(attempt("-p", 2 ** 22 + 1), 1, /no such process: 4194305; find/);
		assertRefused(attempt("-p", thread), 1, /is a thread; use -t/);
		assertRefused(
			attempt(...target, "-o", "/no/such/folder/a.svg"),
			1,
			/cannot write \/no\/such\/folder\/a.svg/,
		);
		assertRefused(
			execute(scratch("for-nobody"), target, { uid: 65534, gid: 65534 }),
			77,
			/not permitted.*sudo/,
		);
		const hidden =
			'for folder in /sys/kernel/btf /boot /lib/modules /usr/lib/debug; do [ ! -d $folder ] || mount -t tmpfs none $folder; done; exec "$@"';
		assertRefused(
			execute("unshare", ["-m", "sh", "-c", hidden, "sh", BINARY, ...target]),
			1,
			/no BTF.*CONFIG_DEBUG_INFO_BTF/,
		);
	}),
);

live("under sudo, new files belong to the user who ran it", () => {
	succeed(BINARY, ["-q", "-o", scratch("theirs.svg"), "--", "true"], {
		env: { SUDO_UID: "1234", SUDO_GID: "4321" },
	});
	const { uid, gid } = fs.statSync(scratch("theirs.svg"));
	assert.deepEqual([uid, gid], [1234, 4321]);
});

live("it works inside a PID namespace", () => {
	const { stdout } = succeed("unshare", [
		"--pid",
		"--fork",
		"--mount-proc",
		"sh",
		"-c",
		`sleep 300 & ${BINARY} record -q -p $! -d 0.1`,
	]);
	assert.equal(new Folded(stdout).sum(/^sleep;.*;__libc_start_main;.*;clock_nanosleep;/), 100000);
});

onHost("the demo records the shop, and its first finding is in the checkout", () => {
	assert.match(succeed("scripts/demo", [], { cwd: ROOT }).stdout, /^Wrote .*build\/demo.svg/);
	assert.match(
		succeed(BINARY, ["report", "--format", "text", `${ROOT}build/demo.svg`]).stdout,
		/record_sale → pthread_mutex_lock/,
	);
});
