// A real terminal: a tmux server of its own, on a socket in the scratch folder.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { execute, scratch, succeed } from "./product.js";

export async function inTerminal(command, use) {
	const socket = scratch(`tmux-${inTerminal.count++}`);
	const tmux = (...args) =>
		succeed("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...args], {
			env: { LANG: "C.UTF-8", LC_ALL: "C.UTF-8" },
		}).stdout;
	const terminal = {
		tmux,
		press: (...keys) => tmux("send-keys", ...keys),
		screen: (...flags) => tmux("capture-pane", "-p", ...flags),
		/** Waits for the screen to match, and returns it. */
		async shows(pattern) {
			for (
				const end = Date.now() + 30000;
				!pattern.test(terminal.screen()) && Date.now() < end;
			)
				await sleep(50);
			assert.match(terminal.screen(), pattern);
			return terminal.screen();
		},
	};
	tmux("new-session", "-d", "-x", 80, "-y", 24, "-c", scratch(""), `${command}; sleep 1000`);
	const group = Number(tmux("display", "-p", "#{pane_pid}"));
	assert.ok(group > 1);
	try {
		await use(terminal);
	} finally {
		// A hang-up's SIGCONT can undo the stop that LeakSanitizer waits for, which then spins for ever.
		process.kill(-group, "SIGKILL");
		execute("tmux", ["-S", socket, "kill-server"]);
	}
}
inTerminal.count = 0;
