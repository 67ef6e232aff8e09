// What the recorder keeps out of its files.
import assert from "node:assert/strict";
import fs from "node:fs";

import { Background, freePort, withFolder, withProgram } from "../support/processes.js";
import { BINARY, execute, program, ROOT, scratch } from "../support/product.js";
import { causeOf, live, onHost, record, reportOf, startRecording } from "./live.js";

const SOURCES = `${ROOT}tests/programs/secrets`;
const PYTHON = "/usr/bin/python3";

onHost("PHP's session ids are in no recording, unless --full-paths asks for them", async () => {
	const [port, folder] = [await freePort(), scratch("sessions")];
	fs.mkdirSync(folder);
	const options = ["-d", `session.save_path=${folder}`, "-S", `127.0.0.1:${port}`, "-t", SOURCES];
	const env = { PATH: process.env.PATH, PHP_CLI_SERVER_WORKERS: "4" };
	const server = new Background("php", options, { env, detached: true });
	const visit = async (headers) =>
		(await fetch(`http://127.0.0.1:${port}/cart.php`, { headers })).text();
	try {
		await server.says(/started/);
		const ids = [await visit(), await visit()];
		const [masked, full] = [scratch("masked.folded"), scratch("full.folded")];
		const recorders = [
			await startRecording(["-p", server.pid, "-o", masked]),
			await startRecording(["-p", server.pid, "-o", full, "--full-paths"]),
		];
		for (const id of [...ids, ...ids, ...ids])
			await Promise.all([1, 2, 3, 4].map(() => visit({ cookie: `PHPSESSID=${id}` })));
		for (const recorder of recorders) assert.equal(await recorder.stop("SIGINT"), 0);

		for (const id of ids) {
			assert.ok(fs.readFileSync(full, "utf8").includes(id));
			assert.ok(!(fs.readFileSync(masked, "utf8") + recorders[0].stderr).includes(id));
		}
		const lock = reportOf({ file: masked }).findings.find(({ reason }) => reason === "lock");
		assert.deepEqual(
			lock.causes.filter(({ kind }) => kind === "file").map(({ name }) => name),
			[`${folder}/sess_*`],
		);
	} finally {
		process.kill(-server.pid, "SIGKILL");
		await server.ended;
	}
});

live("a program that takes the CPU is named by its file, and not by its title", () =>
	withProgram("taskset", ["-c", 0, PYTHON, `${SOURCES}/titled.py`, "spin"], () => {
		const recording = record([
			"--",
			"taskset",
			"-c",
			0,
			"timeout",
			"--preserve-status",
			0.5,
			"sh",
			"-c",
			"trap exit TERM; while :; do :; done",
		]);
		assert.match(recording.text, /\["rival","python3[.\d]*",/);
		assert.doesNotMatch(recording.text, /hunter2/);
	}),
);

live("so is one that is called, or that wakes the target", () => {
	const socket = scratch("agent-0b7c5d1e9f3a.sock");
	const script = `import socket, sys
s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1])
for _ in range(10): s.send(b"go"); s.recv(9)`;
	return withProgram(PYTHON, [`${SOURCES}/titled.py`, "serve", socket], () => {
		const [plain, asked] = [[], ["--wakers", "--peers"]].map((options) =>
			record([...options, "--", PYTHON, "-c", script, socket]),
		);
		const peerOf = (recording) =>
			causeOf(
				reportOf(recording).findings.find(({ reason }) => reason === "network"),
				"peer",
			).name;
		assert.match(peerOf(plain), /^a Unix socket of python3[.\d]*$/);
		assert.equal(peerOf(asked), scratch("agent-*.sock"));
		assert.ok(asked.sum(/;--;.*;python3[.\d]*_\[w\]$/));
		assert.doesNotMatch(plain.text + asked.text, /hunter2|0b7c5d1e9f3a/);
	});
});

live("a home folder is masked wherever /etc/passwd puts it", () =>
	withFolder((folder) => {
		const home = `${folder}/people/ann`;
		fs.mkdirSync(home, { recursive: true });
		fs.copyFileSync(program("held"), `${home}/held`);
		const users = scratch("passwd", `ann:x:1500:1500::${home}:/bin/sh\n`);
		const script = 'mount --bind "$0" /etc/passwd && exec "$@"';
		const command = ["record", "-d", 0.5, "--", `${home}/held`, `${home}/journal`];
		const { stdout, stderr } = execute("unshare", [
			"--mount",
			"sh",
			"-c",
			script,
			users,
			BINARY,
			...command,
		]);
		assert.match(stdout, /\["file","~\/journal",/);
		assert.doesNotMatch(stdout + stderr, /people\/ann/);
	}),
);
