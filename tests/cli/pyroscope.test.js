// The export for Pyroscope, read by `go tool pprof`, against the rules in Pyroscope's source.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import zlib from "node:zlib";

import {
	asFolded,
	assertRefused,
	attempt,
	data,
	Folded,
	run,
	scratch,
	succeed,
} from "../support/product.js";

const PLAIN = data("versions/1/recording.folded");

function exported(args, name = "a.pyroscope.pb.gz") {
	const { stderr } = run(["render", ...args, "-o", scratch(name)]);
	const raw = succeed("go", ["tool", "pprof", "-raw", scratch(name)], {
		env: { GOCACHE: scratch("go-cache"), GOFLAGS: "", GOPROXY: "off" },
	});
	const [, types, rows] = /^Samples:\n(.*)\n([^]*)^Locations$/m.exec(raw.stdout);
	const samples = [...rows.matchAll(/^([\d ]+):.*\n((?: +\w+:\[.*\n)*)/gm)].map(
		([, values, labels]) => ({
			values: values.trim().split(/ +/).map(Number),
			labels: labels.trim(),
		}),
	);
	const totals = {};
	for (const { values, labels } of samples)
		totals[labels] = values.map((value, i) => value + (totals[labels]?.[i] ?? 0));
	return {
		file: scratch(name),
		stderr,
		types: types.replace("[dflt]", ""),
		samples,
		totals,
		raw,
	};
}

/** Returns the export, once it has passed the default limits with the totals of --format pprof. */
function accepted(...args) {
	const result = exported(args);
	assert.doesNotMatch(result.types, /cpu|-|:/);
	assert.ok(
		result.samples.length > 0 && result.samples.length <= 16000,
		`${result.samples.length}`,
	);
	assert.ok(zlib.gunzipSync(fs.readFileSync(result.file)).length < 2 * 1024 * 1024 - 30 * 3072);
	assert.deepEqual(result.totals, exported(args, "whole.pb.gz").totals);
	return result;
}

const many = (count, line) => Array.from({ length: count }, (_, i) => `${line(i)}\n`).join("");

test("a recording keeps every stack, under a type that is not CPU time", () => {
	const { file, types, stderr } = accepted(PLAIN);
	assert.equal(types, "waits/count wait_time/nanoseconds");
	assert.equal(asFolded(file), asFolded(PLAIN));
	assert.doesNotMatch(stderr, /merged/);
	assertRefused(attempt(["diff", PLAIN, PLAIN, "--format", "pyroscope"]), 1, /holds one profile/);
});

test("only a recording that Pyroscope finds too old is warned of", () => {
	for (const minutes of [55, 65]) {
		const start = `"start_ns":${Date.now() - minutes * 60000}000000`;
		const file = scratch(
			"aged.folded",
			fs.readFileSync(PLAIN, "utf8").replace(/"start_ns":\d+/, start),
		);
		assert.equal(
			/over an hour ago/.test(run(["render", file, "--format", "pyroscope"]).stderr),
			minutes > 60,
		);
	}
});

test("other metrics get names that Pyroscope takes and can query", () => {
	for (const [metric, type] of [
		["sync-time", "sync_time"],
		["cpu-migrations", "CPU_migrations"],
		["sched:sched_wakeup", "sched_sched_wakeup"],
	]) {
		const text = fs
			.readFileSync(PLAIN, "utf8")
			.replace(/"metric":"[^"]*"/, `"metric":"${metric}"`);
		assert.equal(
			accepted(scratch("metric.folded", text)).types,
			`events/count ${type}/nanoseconds`,
		);
	}
});

test("past 16,000 stacks the thinnest are merged, and idle time does not crowd out stalls", () => {
	const stall = "app;main;save;fsync;io_schedule_[k];schedule_[k]";
	const idle = many(
		20000,
		(i) => `app;main;loop${i % 50};task${i};epoll_wait;schedule_[k] ${1000 + i}`,
	);
	const { file, stderr } = accepted(scratch("many.folded", `${idle}${stall} 1\n`));
	const kept = new Folded(asFolded(file));
	assert.match(stderr, /are merged into their callers/);
	assert.ok(kept.text.includes(`${stall} 1\n`));
	assert.equal(kept.sum(/;task19999;/), 20999);
	assert.equal(kept.sum(/;task0;/), 0);
	assert.ok(kept.sum(/;loop0;\[thin stacks\]$/) >= 1000);
});

test("long names are merged down to the size limit, and cut between characters", () => {
	const long = many(3000, (i) => `app;${"f".repeat(1000)}${i};schedule_[k] ${1 + i}`);
	const { raw, stderr } = accepted(
		scratch("long.folded", `${long}app;${"é".repeat(40000)};schedule_[k] 99999\n`),
	);
	assert.match(stderr, /are merged into their callers/);
	assert.equal(/é+\S*/.exec(raw.stdout)[0], "é".repeat(32767));
});
