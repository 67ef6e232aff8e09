// What the live tests share.
import assert from "node:assert/strict";
import test from "node:test";

import { Background } from "../support/processes.js";
import { BINARY, execute, Folded, scratch, succeed } from "../support/product.js";

/** The series of the kernel, if this runs in a QEMU guest. */
export const GUEST = process.env.GUEST;

/** Set by tests/run, which asks the kernel once for all files. */
const KNOWN_HOOKS = process.env.OFFERED_HOOKS?.split(" ").filter(Boolean);

const isRefused =
	!GUEST &&
	!process.env.TRACING_WORKS &&
	execute(BINARY, ["record", "-q", "--backend", "bpf", "--", "true"]).status === 77;

/** Marks the name of a test that measures time. No other test runs beside it. */
export const timing = (name) => `${name} (timing)`;

/** Marks the name of a test that keeps every CPU busy for long, for `make test-storms`. */
export const storm = (name) => `${name} (storm)`;

/** tests/run takes one kind at a time. A file that is run by itself has them all. */
function isChosen(name) {
	const kind = / \((timing|storm)\)$/.exec(name)?.[1] ?? "untimed";
	return !process.env.LIVE_KIND || process.env.LIVE_KIND === kind;
}

export function live(name, body) {
	if (isChosen(name)) test(name, { skip: isRefused && "tracing is not permitted" }, body);
}

/** A test that cannot apply to this machine. It is counted apart, and does not fail CI. */
export function notApplicable(name, why) {
	if (isChosen(name)) test(name, { skip: `not applicable: ${why}` });
}

/** For rates and long loads, which mean nothing under emulation. */
export const onHost = GUEST ? (name) => notApplicable(name, "emulation is too slow") : live;

/** Emulation makes captures so slow that even a few waits would be sampled. */
export const UNSAMPLED = GUEST ? ["--exact"] : [];

/** The least that a sleep is off its CPU. Under emulation, its timer runs a while before it has left. */
export const asleep = (microseconds) => (GUEST ? 0.95 * microseconds : microseconds);

/** Adds that to options that leave the back end to BPF, since the others refuse it. */
export const unsampled = (options) =>
	options.includes("proc") || options.includes("perf") ? options : [...UNSAMPLED, ...options];

export const HOOKS = ["resume-tp", "kprobe", "switch-out"];

/** Asked only by the files that need it: under emulation, each try takes seconds. */
export const offeredHooks = () =>
	(offeredHooks.known ??=
		KNOWN_HOOKS ??
		HOOKS.filter(
			(hook) => !/lacks the/.test(execute(BINARY, ["--hook", hook, "--", "true"]).stderr),
		));

/** A stack that begins where a process or a thread does, with libc's debug symbols or without. */
export const FROM_ENTRY_POINT =
	/^[^;]*;([^;[]+;__libc_start_main|clone3;start_thread|libc\.so\.6\+0x\w+;libc\.so\.6\+0x\w+);/;

/**
 * The share of the time that has such a stack. A thread has none before it starts or in exit, and
 * the loader has an entry point of its own.
 */
export function completeShare(recording) {
	const stackless = recording.sum(/^[^;]*;([^;]*_\[k\];)*(schedule_tail|do_exit)_\[k\]/);
	const loading = recording.sum(/^[^;]*;ld-linux[^;]*;(_dl_start|_dl_init|[^;]*_\[k\]);/);
	return recording.sum(FROM_ENTRY_POINT) / (recording.sum() - stackless - loading);
}

/** Returns the recording, with its file and what a launched command printed. */
export function record(args, binary = BINARY) {
	const file = scratch(`recording-${record.count++}.folded`);
	const { stdout } = succeed(binary, ["record", "-q", "-o", file, ...args]);
	return Object.assign(new Folded(succeed("cat", [file]).stdout), { file, printed: stdout });
}
record.count = 0;

/** Repeats a run that the machine has spoiled. Returns the first sound one, or else the last. */
export async function repeatUntil(isSound, run, tries = 4) {
	const result = await run();
	return isSound(result) || tries === 1 ? result : repeatUntil(isSound, run, tries - 1);
}

/**
 * Some kernels now and then leave out a switch. The switch-out hook then loses that wait, and says
 * so. Such a recording cannot be compared with a clock, so it is made again.
 */
export async function recordEveryWait(args) {
	const isWhole = ({ recording }) => !recording.losses.unended_waits;
	const tries = args.includes("switch-out") ? 5 : 1;
	const recording = await repeatUntil(isWhole, () => record(args), tries);
	assert.ok(isWhole(recording), "waits were lost");
	return recording;
}

/** Resolves once it is tracing. */
export async function startRecording(args) {
	const recorder = new Background(BINARY, ["record", ...args]);
	await recorder.says(/Tracing/);
	return recorder;
}

/** What a test program says of its own call sites: microseconds and calls. */
export function ownAccounts(printed) {
	return [...printed.matchAll(/^site (\w+) (\d+) (\d+)$/gm)].map(([, site, ns, calls]) => ({
		site,
		us: ns / 1000,
		calls: Number(calls),
	}));
}

/** The microseconds that it gives one call site, over all its lines. */
export function ownTime(printed, name) {
	const accounts = ownAccounts(printed).filter(({ site }) => site === name);
	assert.ok(accounts.length, `no account of ${name} in: ${printed}`);
	return accounts.reduce((sum, { us }) => sum + us, 0);
}

/** The exact totals of all threads, in microseconds, which the stacks must add up to. */
export const exactTotal = (recording) =>
	recording.details
		.filter(({ type }) => type === "thread")
		.flatMap(({ states }) => Object.values(states))
		.reduce((sum, { ns }) => sum + ns / 1000, 0);

export const under = (name) => new RegExp(`;${name}(;|$)`);

export const reportOf = (recording, ...args) =>
	JSON.parse(succeed(BINARY, ["report", "--format", "json", ...args, recording.file]).stdout);

/** The finding, whether a stall, minor or idle, in this function. */
export function findingIn(report, name) {
	const finding = [...report.findings, ...report.minor, ...report.idle].find(
		(each) => each.function === name && each.reason !== "preempted",
	);
	assert.ok(finding, `nothing in ${name}: ${report.findings.map((each) => each.sentence)}`);
	return finding;
}

export const causeOf = (finding, kind) => finding.causes?.find((cause) => cause.kind === kind);

/** The plain lines of one of a recording's metrics. */
export const metricOf = (recording, name) =>
	new Folded(succeed(BINARY, ["render", "-f", "--metric", name, recording.file]).stdout);
