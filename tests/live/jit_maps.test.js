// Generated code that only a perf map names.
import assert from "node:assert/strict";
import fs from "node:fs";

import { program, scratch } from "../support/product.js";
import { recordProcess, withRuntime } from "./jit.js";
import { live, record } from "./live.js";

const USER = program("jit_map_user");
const EVERYTHING = "0 ffffffffffff planted\n";

const recordWithMap = (prepare) =>
	withRuntime(USER, [600e6], ({ pid }) => {
		prepare(`/tmp/perf-${pid}.map`);
		return recordProcess(pid, 0.05);
	});

const written = (change) => (map) => {
	fs.writeFileSync(map, EVERYTHING, { mode: 0o644 });
	change(map);
};

live("a perf map names the only wait of a process that then exits", () => {
	const recording = record(["--", USER, 100000, "generated"]);
	fs.rmSync(/ready (.*)/.exec(recording.printed)[1]);
	assert.ok(recording.sum(/;main;generated_\[j\];usleep;/) > 90000, recording.text);
});

live("a perf map may be writable by its owner's own group", async () => {
	const recording = await recordWithMap(written((map) => fs.chmodSync(map, 0o664)));
	assert.deepEqual([recording.share(/;planted_\[j\];/), recording.stderr], [1, ""]);
});

const shareWithGroup = (map) => {
	fs.chownSync(map, 0, 65534);
	fs.chmodSync(map, 0o664);
};

for (const [what, prepare, warning] of [
	["anyone can write", written((map) => fs.chmodSync(map, 0o666)), /another user/],
	["another group can write", written(shareWithGroup), /another user/],
	["another user owns", written((map) => fs.chownSync(map, 65534, 65534)), /another user/],
	["is older than its process", written((map) => fs.utimesSync(map, 1e9, 1e9)), /older than/],
	["is a link", (map) => fs.symlinkSync(scratch("linked.map", EVERYTHING), map), /is a link/],
	["has no readable line", (map) => fs.writeFileSync(map, "hello\n"), /nothing that can be read/],
]) {
	live(`a perf map that ${what} gives a warning and no name`, async () => {
		const recording = await recordWithMap(prepare);
		assert.match(recording.stderr, warning);
		assert.equal(recording.share(/;main;\[anon\]\+0x\w+;/), 1);
	});
}
