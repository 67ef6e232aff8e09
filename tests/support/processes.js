// Programs and servers that run beside a test. Each is ended by its id.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { assertNoCrash, environment, execute, succeed } from "./product.js";

const running = new Set();
process.on("exit", () => running.forEach((child) => child.kill("SIGKILL")));

export class Background {
	constructor(command, args = [], options = {}) {
		this.child = spawn(command, args.map(String), { env: environment(), ...options });
		this.pid = this.child.pid;
		this.stdout = this.stderr = "";
		for (const stream of ["stdout", "stderr"]) {
			this.child[stream]?.setEncoding("utf8").on("data", (text) => {
				this[stream] += text;
				this.child.emit("news");
			});
		}
		running.add(this.child);
		this.ended = once(this.child, "close").then(([status, signal]) => {
			running.delete(this.child);
			this.child.emit("news");
			assertNoCrash(command, { status, signal, stderr: this.stderr });
			return status;
		});
	}

	/** Waits for its output to match, and returns the match. */
	async says(pattern) {
		for (;;) {
			const match = pattern.exec(this.stdout) ?? pattern.exec(this.stderr);
			if (match) return match;
			if (!running.has(this.child))
				throw new Error(`it ended before ${pattern}: ${this.stderr}`);
			await once(this.child, "news");
		}
	}

	stop(signal = "SIGKILL") {
		this.child.kill(signal);
		return this.ended;
	}
}

/** Runs a program that prints "ready" for as long as `use` takes. */
export async function withProgram(command, args, use) {
	const background = new Background(command, args);
	try {
		await background.says(/ready/);
		return await use(background);
	} finally {
		await background.stop();
	}
}

/** For libbpf-tools' offcputime, which prints nothing until it ends. */
export async function untilAttached(pid) {
	while (execute("sh", ["-c", `grep -qs ^link_type /proc/${pid}/fdinfo/*`]).status)
		await sleep(50);
}

export async function freePort() {
	const server = net.createServer().listen(0, "127.0.0.1");
	await once(server, "listening");
	const { port } = server.address();
	await new Promise((resolve) => server.close(resolve));
	return port;
}

/** On a real file system: /tmp may be in memory, where a sync never waits. */
export async function withFolder(use) {
	const folder = fs.mkdtempSync("/var/tmp/offcpu-flame-");
	try {
		return await use(folder);
	} finally {
		fs.rmSync(folder, { recursive: true, force: true });
	}
}

export function withRedis(args, use) {
	return withFolder(async (folder) => {
		const port = await freePort();
		const server = new Background("redis-server", [
			"--bind",
			"127.0.0.1",
			"--port",
			port,
			"--dir",
			folder,
			"--save",
			"",
			...args,
		]);
		try {
			await server.says(/Ready to accept/);
			return await use({ pid: server.pid, client: ["-h", "127.0.0.1", "-p", port] });
		} finally {
			await server.stop();
		}
	});
}

/** Without a port, it listens only on a Unix socket. The scale is that of pgbench's tables. */
export function withPostgres(use, { port, scale = 4 } = {}) {
	const versions = "/usr/lib/postgresql";
	const tool = (name) => path.join(versions, fs.readdirSync(versions).sort().at(-1), "bin", name);
	const id = (flag) =>
		Number(succeed("id", [flag, process.getuid() ? os.userInfo().username : "nobody"]).stdout);
	return withFolder(async (folder) => {
		const owner = { uid: id("-u"), gid: id("-g"), cwd: folder };
		const client = ["-h", folder, "-U", "tester", "postgres"];
		fs.chownSync(folder, owner.uid, owner.gid);
		succeed(tool("initdb"), ["-D", "data", "-U", "tester", "--no-sync", "--locale=C"], owner);
		const server = new Background(
			tool("postgres"),
			["-D", "data", "-k", folder, ...(port ? ["-h", "127.0.0.1", "-p", port] : ["-h", ""])],
			owner,
		);
		try {
			await server.says(/ready to accept/);
			if (scale) {
				succeed(tool("pgbench"), ["-i", "-s", scale, ...client]);
				execute("sync", ["-f", folder]);
				await sleep(200);
			}
			return await use({
				pid: server.pid,
				pgbench: (...args) => new Background(tool("pgbench"), ["-n", ...args, ...client]),
			});
		} finally {
			await server.stop("SIGQUIT");
		}
	});
}
