// What the tests share that trace, or change, a whole system.
import assert from "node:assert/strict";
import fs from "node:fs";

import { GUEST } from "../live/live.js";
import { withProgram } from "../support/processes.js";

assert.ok(GUEST, "these tests run only in a guest: use make test-vm");

export function makeCgroup(path, settings = {}) {
	const folder = path.startsWith("/") ? path : `/sys/fs/cgroup/${path}`;
	fs.mkdirSync(folder, { recursive: true });
	for (const [file, value] of Object.entries(settings))
		fs.writeFileSync(`${folder}/${file}`, value);
	return folder;
}

export const inCgroup = (folder, ...command) => [
	"sh",
	"-c",
	`echo $$ > ${folder}/cgroup.procs; exec "$@"`,
	"sh",
	...command,
];

export const withProgramIn = (folder, command, use) =>
	withProgram("sh", inCgroup(folder, ...command).slice(1), use);

export async function withSetting(name, value, use) {
	const file = `/proc/sys/kernel/${name}`;
	const old = fs.readFileSync(file);
	fs.writeFileSync(file, String(value));
	try {
		return await use();
	} finally {
		fs.writeFileSync(file, old);
	}
}
