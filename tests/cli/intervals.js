// Made-up folders, as `record --interval` writes them.
import fs from "node:fs";

import { scratch, stackKey } from "../support/product.js";

export const [MS, S] = [1e6, 1e9];
export const LOCK = "shop;main;serve;post_ledger;pthread_mutex_lock;futex_wait_[k];schedule_[k]";
export const DISK = "shop;main;serve;save_order;fdatasync;io_schedule_[k];schedule_[k]";
const IDLE = "shop;main;serve;recv;schedule_[k]";
const SERVICE = "0000abcd";
export const WORKERS = [11, 12, 13, 14];

/** A double cannot hold these. */
const unixNs = (ms) => `#${BigInt(ms) * 1000000n}#`;
const total = (bins) => bins.reduce((sum, [ns, count]) => sum + ns * count, 0);
const countOf = (bins) => bins.reduce((sum, [, count]) => sum + count, 0);
const lengths = (bins) => ({
	count: countOf(bins),
	histogram: bins,
	longest_ns: Math.max(0, ...bins.map(([ns]) => ns)),
});

/**
 * One interval. `latencies` and each of `waits` are pairs of a length and a count. `slow` is a
 * request that was kept: its offset in milliseconds, its latency, and the stack and time of its wait.
 */
export function interval(startMs, options = {}) {
	const { seconds = 60, latencies = [[MS, 1000]], waits = {}, slow, served, facts } = options;
	const id = `${options.id ?? "i"}${startMs}`;
	const lines = [];
	const detail = (object) =>
		lines.push(
			`# offcpu-flame/1 ${JSON.stringify({ id, ...object }).replace(/"#(\d+)#"/g, "$1")}`,
		);
	const stack = (frames, reason, bins, evidence, threads) => {
		const weight = Math.round(total(bins) / 1000);
		lines.push(`${frames} ${weight}`);
		detail({
			type: "stack",
			key: stackKey(frames),
			weight,
			state: "S",
			reason,
			service: SERVICE,
			threads,
			evidence: ["server", "answers", ...evidence],
			...lengths(bins),
			estimated: options.estimated,
		});
	};
	const work = { running_ns: total(latencies), serving_running_ns: total(latencies) };

	detail({
		type: "recording",
		metric: "off-cpu",
		unit: "us",
		target: "shop (PID 10)",
		evidence: "sockets",
		start_ns: unixNs(startMs),
		duration_ns: seconds * S,
		threads: WORKERS.length,
		work,
		...facts,
	});
	detail({ type: "service", service: SERVICE, program: "shop", pids: [10], workers: 4, ...work });
	stack(IDLE, "network", [[(seconds * S) / 100, 300]], ["on-client"], WORKERS);
	for (const [frames, bins] of Object.entries(waits))
		stack(
			frames,
			frames.includes("mutex") ? "lock" : "disk",
			bins,
			["request", "requests-open"],
			WORKERS.slice(0, countOf(bins)),
		);
	if (latencies.length || served)
		detail({
			type: "endpoint",
			role: "served",
			name: "port 80",
			service: SERVICE,
			total_ns: total(latencies),
			...lengths(latencies),
			...served,
		});
	if (slow)
		detail({
			type: "request",
			endpoint: "port 80",
			start_ns: unixNs(startMs + slow.atMs),
			latency_ns: slow.ns,
			waits: slow.stack ? [[stackKey(slow.stack), slow.waitNs ?? slow.ns]] : [],
		});
	return `${lines.join("\n")}\n`;
}

/** `optionsOf(i)` gives those of each interval, or null for one that is missing. */
export function folderOf(start, count, optionsOf = () => ({}), stepSeconds = 60) {
	const folder = fs.mkdtempSync(scratch("intervals-"));
	for (let i = 0; i < count; i++) {
		const options = optionsOf(i);
		const name = `${folder}/${String(i).padStart(6, "0")}.folded`;
		if (options)
			fs.writeFileSync(name, interval(Date.parse(start) + i * stepSeconds * 1000, options));
	}
	return folder;
}

/** A load that rises a hundredfold and falls again, with more contention at its peak. */
export function changingLoad(i) {
	const load = 0.01 + Math.sin(i / 7) ** 2;
	const requests = Math.round(100000 * load);
	return {
		latencies: [
			[Math.round(MS * (0.3 + 2 * load)), requests],
			[Math.round(MS * (5 + 40 * load)), 1],
		],
		waits: {
			[DISK]: [
				[Math.round(MS * (0.1 + load)), requests],
				[Math.round(MS * (4 + 30 * load)), 1],
			],
			[LOCK]: [[20000, Math.ceil(requests * load)]],
		},
	};
}

/** The same interval, with one more request, which waits for the lock. */
export const withLockWait = (options, ns = 3 * S, stack = LOCK) => ({
	...options,
	latencies: [...options.latencies, [ns, 1]],
	waits: { ...options.waits, [stack]: [...(options.waits[stack] ?? []), [ns, 1]] },
	slow: { atMs: 27250, ns, stack },
});
