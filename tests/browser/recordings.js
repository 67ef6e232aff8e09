// Recordings to draw: made-up ones, in which every figure is known, and two of real services.
import { fileURLToPath } from "node:url";

import { scratch, stackKey } from "../support/product.js";

export const MS = 1e6;
export const SECOND = 1e9;

/** Each stack has frames, a reason, a tid, and waits of [start, length, time on the run queue] in ns. */
export function recording(length, stacks, id = "1") {
	const detail = (fields) => `# offcpu-flame/1 ${JSON.stringify({ id, ...fields })}`;
	const sum = (waits, column) => waits.reduce((total, wait) => total + (wait[column] ?? 0), 0);
	const lines = stacks.flatMap(({ frames, reason, tid, waits }) => {
		const shared = { key: stackKey(frames), reason, state: "S" };
		const weight = sum(waits, 1) / 1000;
		const rows = waits.map(([start, ns, queued = 0]) => [start, ns, queued, 0, 0, 0, 0]);
		const counts = new Map();
		for (const [, ns] of waits) counts.set(ns, (counts.get(ns) ?? 0) + 1);
		return [
			`${frames} ${weight}`,
			detail({
				type: "stack",
				...shared,
				weight,
				count: waits.length,
				histogram: [...counts],
				run_queue_ns: sum(waits, 2),
				threads: [tid],
			}),
			detail({ type: "waits", ...shared, tid, rows }),
		];
	});
	const facts = { metric: "off-cpu", unit: "us", start_ns: 1e9, duration_ns: length };
	const timeline = { floor_ns: 0, left_out: 0 };
	return [...lines, detail({ type: "recording", ...facts, timeline }), ""].join("\n");
}

/** `count` waits, one in each `period`. */
export const repeated = (count, period, offset, length, queued) =>
	Array.from({ length: count }, (_, i) => [i * period + offset, length, queued]);

const START = "clone3;start_thread";
const inKernel = (...frames) =>
	["entry_SYSCALL_64_after_hwframe", "do_syscall_64", ...frames, "schedule", "__schedule"]
		.map((frame) => `${frame}_[k]`)
		.join(";");
const FUTEX = inKernel("__x64_sys_futex", "do_futex", "futex_wait");
const FRAMEWORK = Array.from({ length: 12 }, (_, i) => `std::layer${i}`).join(";");
const WAKER = "--;try_to_wake_up_[k];pthread_mutex_unlock;save;checkout;start_thread;worker-2";

export const LOCK_STACK = `worker-1;${START};serve;${FRAMEWORK};checkout;reserve;pthread_mutex_lock;${FUTEX}`;
export const IDLE_STACK = `worker-3;${START};serve;next_job;pthread_cond_wait;${FUTEX}`;

/** In each of 10 seconds: 600 ms for a lock, 300 ms for the disk, and 800 ms at rest and then 100 ms for a CPU. */
export const SERVICE = recording(10 * SECOND, [
	{
		frames: `${LOCK_STACK};${WAKER}`,
		reason: "lock",
		tid: 11,
		waits: repeated(10, SECOND, 0, 600 * MS),
	},
	{
		frames: `worker-2;${START};serve;${FRAMEWORK};checkout;save;fsync;${inKernel("__x64_sys_fsync", "io_schedule")};--;[interrupt]`,
		reason: "disk",
		tid: 12,
		waits: repeated(10, SECOND, 0, 300 * MS),
	},
	{
		frames: IDLE_STACK,
		reason: "condition",
		tid: 13,
		waits: repeated(10, SECOND, 0, 900 * MS, 100 * MS),
	},
]);

/** So that tests of the picture do not depend on how waits are judged. */
export const SERVICE_FLAGS = ["--idle-pattern=^next_job$", "--stall-pattern=^(reserve|fsync)$"];
export const service = () => [scratch("service.folded", SERVICE), ...SERVICE_FLAGS];

/** "flask" was recorded by the case python-gthread-lock of tests/incidents, and "parked" by go-mutex. */
export const incident = (name) => fileURLToPath(new URL(`data/${name}.folded.gz`, import.meta.url));

export const production = (name) =>
	fileURLToPath(new URL(`../incidents/production/recordings/${name}.folded.gz`, import.meta.url));
