// Node as it runs, with no flags. NODES lists more `node` commands to try.
import assert from "node:assert/strict";
import fs from "node:fs";

import { ROOT, scratch } from "../support/product.js";
import {
	checkChurn,
	CHURN_SECONDS,
	commands,
	firstWait,
	spellCallSite,
	linesIn,
	programFrames,
	recordProcess,
	recordRuntime,
	setVariable,
	withRuntime,
} from "./jit.js";
import { FROM_ENTRY_POINT, live, onHost, record } from "./live.js";

const ORDERS = `${ROOT}tests/programs/v8/orders.js`;

for (const node of commands("NODES", process.execPath)) {
	const tiers = [
		["interpreted", "--no-opt", "--no-sparkplug"],
		["compiled", "--always-sparkplug"],
	];
	for (const [tier, ...flags] of tiers) {
		live(`${node}: ${tier} functions, files and lines agree with Error.stack`, () =>
			withRuntime(node, [...flags, ORDERS, "stacks"], ({ pid, stdout }) => {
				const sites = JSON.parse(stdout.split("\n")[0]).reverse();
				const recording = recordProcess(pid, 0.3);
				const waits = recording.stacks.filter(({ text }) => /Atomics/.test(text));
				assert.ok(waits.length);
				for (const stack of waits.filter(({ text }) => /futex/.test(text))) {
					assert.deepEqual(programFrames(stack), sites.map(spellCallSite));
					assert.match(stack.text, FROM_ENTRY_POINT);
				}
				for (const { file, line } of sites.filter((site) => site.file))
					assert.ok(
						linesIn(recording, file.replace("file://", "")).includes(line),
						`${file}:${line}`,
					);
				assert.equal(recording.stderr, "");
			}),
		);
	}

	onHost(`${node}: a synchronous child process is found in its caller`, async () => {
		const finding = firstWait(
			await recordRuntime(node, [ORDERS, "child"], 0.5, ["--no-children"]),
		);
		assert.deepEqual(
			[finding.function, finding.reason],
			["renderThumbnail (orders.js)", "child"],
		);
	});

	for (const [what, ...more] of [["frees"], ["moves", "--compact-on-every-full-gc"]]) {
		onHost(
			`${node}: no frame has another function's name while the collector ${what} them`,
			async (t) => {
				const flags = ["--expose-gc", ...more, "--no-compilation-cache"];
				const recording = await recordRuntime(
					node,
					[...flags, ORDERS, "churn"],
					CHURN_SECONDS,
					["--exact"],
				);
				const { jobs, wrong } = checkChurn(recording);
				t.diagnostic(
					`${jobs} functions; ${recording.sum(/^job.*\[truncated\]/) / recording.sum(/^job/)} truncated`,
				);
				assert.deepEqual(wrong, []);
				assert.ok(jobs >= 3, `${jobs}`);
			},
		);
	}
}

onHost("an idle Node has no finding", async () => {
	assert.equal(
		firstWait(await recordRuntime(process.execPath, [ORDERS, "idle"], 0.3)),
		undefined,
	);
});

onHost("a launched script's first wait has its functions", () => {
	const wait = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200)";
	const script = `function first() { ${wait}; } function second() { ${wait}; } first(); second();`;
	const recording = record(["--", process.execPath, "-e", script]);
	assert.ok(recording.sum(/;first \(\[eval\]\)_\[j\];/) >= 190000, recording.text);
});

const recordAsUnknownVersion = (flags) => {
	const inScratch = ["-c", 'cd "$0" && exec "$@"', scratch(""), process.execPath];
	return withRuntime("sh", [...inScratch, ...flags, ORDERS, "journal"], ({ pid }) => {
		const file = fs.readFileSync(`/proc/${pid}/maps`, "utf8").includes("libnode")
			? /libnode/
			: /node$/;
		setVariable(pid, file, "_ZN2v88internal7Version6major_E", 99);
		return recordProcess(pid, 0.3);
	});
};

onHost("an unknown version gives native frames and a warning", async () => {
	const recording = await recordAsUnknownVersion([]);
	assert.match(recording.recording.warnings.join(), /V8 99.*--perf-basic-prof/);
	assert.ok(recording.sum(/;uv_run;.*_sys_fsync/) && !recording.sum(/_\[j\]/), recording.text);
});

for (const flag of ["--perf-basic-prof", "--perf-prof"]) {
	onHost(`${flag} names the functions of an unknown version`, async () => {
		const quiet = ["--no-logfile-per-isolate", "--logfile=/dev/null"];
		const recording = await recordAsUnknownVersion([
			flag,
			"--interpreted-frames-native-stack",
			...quiet,
		]);
		assert.ok(
			recording.sum(/;writeJournal \(orders.js\)_\[j\];.*_sys_fsync/) >
				0.95 * recording.sum(/_sys_fsync/),
		);
		assert.equal(recording.stderr, "");
	});
}
