// Whole systems, cgroups and containers.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { exactTotal, live, record, startRecording } from "../live/live.js";
import { Background, withProgram } from "../support/processes.js";
import {
	assertNear,
	assertRefused,
	BINARY,
	execute,
	Folded,
	program,
	scratch,
	succeed,
} from "../support/product.js";
import { inCgroup, makeCgroup, withProgramIn, withSetting } from "./guest.js";

const DEADLOCK = [program("planted"), "deadlock"];
const threadsOf = (recording) => recording.details.filter((detail) => detail.type === "thread");
const namesIn = (recording) => [...new Set(threadsOf(recording).map(({ name }) => name))].sort();
const PLANTED = ["left", "peer", "planted", "pool", "right"];

live("-a, -u and -k take their kinds of thread", () => {
	const [all, user, kernel] = ["-a", "-u", "-k"].map((flag) =>
		namesIn(record([flag, "-d", 0.2])),
	);
	assert.ok(all.includes("kthreadd") && all.includes("node") && !all.includes("offcpu-flame"));
	assert.ok(user.includes("node") && !user.includes("kthreadd"));
	assert.ok(kernel.includes("kthreadd") && !kernel.includes("node"));
});

for (const exact of [["--exact"], []]) {
	live(
		`under 1,000 short-lived processes and 120,000 stacks, -a ${exact} accounts for all time`,
		async (t) => {
			const file = scratch("crowd.folded");
			const recorder = await startRecording(["-a", ...exact, "-o", file]);
			await new Background(program("crowd"), [1000, 120000]).ended;
			assert.equal(await recorder.stop("SIGINT"), 0, recorder.stderr);
			const recording = new Folded(fs.readFileSync(file, "utf8"));
			const { stacks, losses } = recording.recording;
			const total = exactTotal(recording);
			const distinct = recording.stacks.filter(({ text }) =>
				text.startsWith("brief;"),
			).length;
			t.diagnostic(
				`${distinct} stacks; ${recording.sum()} µs against ${total} by thread; lost ${stacks.lost_ns} ns; ${JSON.stringify(losses)}`,
			);
			assert.equal(
				threadsOf(recording).filter(({ name }) => name === "brief").length +
					losses.thread_totals,
				1000,
			);
			assertNear(recording.sum(), total, total / 1e6);
			assertNear(recording.sum(/\[stack lost\]/), stacks.lost_ns / 1000, 100);
			assert.equal(/were lost/.test(recorder.stderr), stacks.lost_ns > 0);
			assert.ok(!exact.length || distinct > 100000);
		},
	);
}

live("each example of bcc's manual runs unchanged", () =>
	withProgram(program("held"), [], async ({ pid }) => {
		const link = scratch("offcputime");
		fs.symlinkSync(BINARY, link);
		const endless = [
			"",
			"-K",
			"-U",
			"-u",
			"-k",
			"-m 1000",
			"-M 10000",
			`-p ${pid}`,
			`-K -p ${pid}`,
			`-t ${pid}`,
		];
		for (const example of [...endless, "5", "-f 5", "-s 5", `-K -p ${pid} 5`, "-K -f 5"]) {
			const tracer = new Background(link, example.split(" ").filter(Boolean));
			if (endless.includes(example))
				await tracer
					.says(/Hit Ctrl-C/)
					.then(() => sleep(300))
					.then(() => tracer.stop("SIGINT"));
			assert.equal(await tracer.ended, 0, `${example}: ${tracer.stderr}`);
			assert.match(
				tracer.stdout,
				example.includes("-f") ? /^kthreadd;.* \d+$/m : /^ {4}- {16}.+ \(\d+\)\n {8}\d+$/m,
				example,
			);
		}
	}),
);

live("--cgroup follows what is in it, what is below it, and what joins it", () => {
	const folder = makeCgroup("service");
	return withProgramIn(makeCgroup("service/inner"), DEADLOCK, () =>
		withProgram(program("held"), [], async ({ pid }) => {
			assert.deepEqual(namesIn(record(["--cgroup", "/service", "-d", 0.1])), PLANTED);
			const recorder = await startRecording(["--cgroup", folder]);
			await sleep(1000);
			fs.writeFileSync(`${folder}/cgroup.procs`, String(pid));
			await new Background("sh", inCgroup(folder, "sleep", "0.5").slice(1)).ended;
			await recorder.stop("SIGINT");
			const recording = new Folded(recorder.stdout);
			assert.ok(recording.sum(/^sleep;.*nanosleep/) >= 500000);
			assert.ok(recording.sum(/^holder;/) > 200000);
			assert.ok(recording.sum(/^held;/) < recording.sum(/^left;/) - 900000);
			assertRefused(execute(BINARY, ["--cgroup", "/none"]), 1, /there is no cgroup/);
		}),
	);
});

live("--cgroup takes a version 1 hierarchy", () => {
	succeed("mount", ["-t", "cgroup", "-o", "freezer", "none", makeCgroup(scratch("freezer"))]);
	const folder = makeCgroup(scratch("freezer/old"));
	return withProgramIn(folder, DEADLOCK, () =>
		assert.deepEqual(namesIn(record(["--cgroup", folder, "-d", 0.1])), PLANTED),
	).finally(() => succeed("umount", [scratch("freezer")]));
});

live("--container finds each runtime's cgroup by id, and by name through the runtime", async () => {
	const id = (digit) => `abcd${digit.repeat(60)}`;
	const pod = "0a1b2c3d-0000-1111-2222-333344445555";
	fs.mkdirSync(scratch("bin"));
	fs.writeFileSync(scratch("bin/podman"), `#!/bin/sh\n[ "$5" = shop ] && echo ${id("2")}\n`, {
		mode: 0o755,
	});
	const attempt = (name) =>
		execute(BINARY, ["record", "-q", "--container", name, "-d", 0.1], {
			env: { PATH: scratch("bin") },
		});
	await withProgramIn(
		makeCgroup(`machine.slice/libpod-conmon-${id("2")}.scope`),
		[program("held")],
		async () => {
			for (const [path, ...names] of [
				[`system.slice/docker-${id("1")}.scope`, id("1").slice(0, 12)],
				[`machine.slice/libpod-${id("2")}.scope/container`, "shop"],
				[
					`kubepods.slice/kubepods-pod${pod.replaceAll("-", "_")}.slice/cri-containerd-${id("3")}.scope`,
					`containerd://${id("3")}`,
					pod,
				],
				["default/by-hand", "by-hand"],
			]) {
				await withProgramIn(makeCgroup(path), DEADLOCK, () => {
					for (const name of names)
						assert.deepEqual(namesIn(new Folded(attempt(name).stdout)), PLANTED, name);
				});
			}
		},
	);
	await withProgramIn(makeCgroup(`docker/${id("4")}`), DEADLOCK, () =>
		withProgramIn(makeCgroup(`docker/${id("5")}`), DEADLOCK, () =>
			assertRefused(
				attempt("abcd"),
				1,
				/2 containers match 'abcd': .*abcd44.*abcd55|abcd55.*abcd44/,
			),
		),
	);
	assertRefused(attempt("none"), 1, /no running container is known as 'none'/);
});

live("with kernel addresses hidden only kernel names are lost, and no waker is guessed", () =>
	withProgram(program("held"), [], ({ pid }) =>
		withSetting("kptr_restrict", 2, () => {
			const recording = record(["--wakers", "-p", pid, "-d", 1]);
			assert.ok(
				recording.sum(
					/;nap_with_lock;.*;\[kernel\]_\[k\];--;\[kernel\]_\[w\];\[unknown\]_\[w\]$/,
				) > 500000,
				recording.text,
			);
			assert.match(
				succeed(BINARY, ["doctor"]).stdout,
				/^limited +kernel.kptr_restrict .*\n.*\n +Fix: sudo sysctl kernel.kptr_restrict=1/m,
			);
		}),
	),
);
