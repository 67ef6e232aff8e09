// Events that need a memory limit, a slow disk, or the whole machine.
import assert from "node:assert/strict";

import { live, metricOf, record, reportOf } from "../live/live.js";
import { program } from "../support/product.js";
import { inCgroup, makeCgroup } from "./guest.js";

live("under a memory limit, on a throttled disk, reclaim and block latency are shown", (t) => {
	const folder = makeCgroup("tight", { "memory.max": "12M" });
	const recording = record([
		"--events",
		"pagefaults",
		"--events",
		"general",
		"-e",
		"writeback:writeback_dirty_inode",
		"--",
		...inCgroup(folder, program("known_io"), "pressure", "/run/slow"),
	]);
	const { metrics } = reportOf(recording);
	const synced = metrics["block-time"].findings.find(
		(finding) => finding.function === "fill_file",
	);
	t.diagnostic(
		`${metrics["direct-reclaims"].total} reclaims took ${metrics["reclaim-time"].total} µs; the longest request took ${synced.longest_ns} ns`,
	);
	assert.ok(
		metricOf(recording, "reclaim-time").share(
			/;fill_file;.*try_to_free_mem_cgroup_pages.*\[cgroup limit\]$/,
		) > 0.5,
	);
	assert.ok(metrics["direct-reclaims"].total > 10);
	assert.ok(synced.longest_ns > 15e6, JSON.stringify(metrics["block-time"]));
	assert.equal(metrics["block-time"].subjects[0].name, "vdb");
	assert.ok(metrics["writeback:writeback_dirty_inode"].machine_wide);
	assert.equal(
		metricOf(recording, "writeback:writeback_dirty_inode").share(/^\[machine-wide\]$/),
		1,
	);
});
