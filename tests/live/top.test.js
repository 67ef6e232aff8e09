// The live view, in a real terminal.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { Background, withProgram } from "../support/processes.js";
import {
	assertNear,
	assertRefused,
	BINARY,
	execute,
	program,
	SANITIZED,
	scratch,
	succeed,
} from "../support/product.js";
import { inTerminal } from "../support/terminal.js";
import { GUEST, live, onHost, reportOf, timing } from "./live.js";

const TOP = `${GUEST ? BINARY : SANITIZED} top`;
const DAY_MS = 86400e3;
/** When the loop's stalls began and ended, in milliseconds of its own clock. */
const ownStalls = ({ stdout }) =>
	[...stdout.matchAll(/^stall (\d+) (\d+)$/gm)].map((line) => [line[1] / 1e6, line[2] / 1e6]);
const withLoop = (name, use) =>
	withProgram(program("event_loop"), [name], (loop) =>
		use(loop, (keys) => loop.child.stdin.write(keys)),
	);

onHost(timing("hot spots open, filter, regroup, follow a new size, and are saved"), () =>
	withLoop("loop", (loop, ask) =>
		inTerminal(
			`${TOP} -p ${loop.pid}; echo status $?`,
			async ({ shows, press, screen, tmux }) => {
				await shows(/1 worker \(epoll\)/);
				ask("sssc");
				const sleeps =
					/ 3 +(\d+\.\d) ms +sleep +look_up_price → usleep\n.* 1 +\d\d\.\d ms +computing +render_page/;
				const longest = Number(sleeps.exec(await shows(sleeps))[1]);
				await loop.says(/(stall .*\n){3}/);
				assertNear(longest, Math.max(...ownStalls(loop).map(([from, to]) => to - from)), 5);
				assert.doesNotMatch(screen(), /tidy_up/);

				press("Enter");
				await shows(
					/sleep: .* in 3 stalls.*\n(.*\n)+ +look_up_price\n +handle\n +run_loop\n/,
				);
				press("q", "/", "RENDER", "Enter");
				assert.doesNotMatch(await shows(/filter: RENDER/), /look_up_price/);
				press("c", "g");
				await shows(/File\n.* event_loop\n/);
				press("g");
				await shows(/Reason\n.* sleep +sleep\n/);
				press("2");
				await shows(/Thread\n.* loop \d+\n/);
				press("?");
				await shows(/Any key closes this help/);
				press("x", "4");
				await shows(/\|look_up_price +\|render_page/);
				tmux("resize-window", "-x", 160, "-y", 40);
				await shows(/\|look_up_price {70,}\|render_page/);
				tmux("resize-window", "-x", 10, "-y", 3);
				await shows(/^event_loo…\n/);
				tmux("resize-window", "-x", 80, "-y", 24);

				const asked = Date.now() % DAY_MS;
				ask("h");
				press("3");
				const [, began] =
					/(\d\d:\d\d:\d\d\.\d{3}) +now +\S+ m?s\+ sleep +ask_dead_server/.exec(
						await shows(/Began \(UTC\)(.*\n)+.*now +\S+ m?s\+ sleep +ask_dead_server/),
					);
				assertNear(
					(Date.parse(`1970-01-01T${began}Z`) - asked + DAY_MS * 1.5) % DAY_MS,
					DAY_MS / 2,
					1000,
				);
				press("r");
				const [, name] = /Wrote (\S+\.html)/.exec(await shows(/Wrote/));
				assert.match(
					reportOf({ file: scratch(name) }).findings.find(
						(finding) => finding.function === "look_up_price",
					).advice,
					/holds the whole event loop/,
				);
				press("q");
				await shows(/status 0/);
			},
		),
	),
);

onHost(
	timing(
		"stalls of 20 ms pass a threshold of 5 and not one of 100, and shares reach 0 a window after the load",
	),
	() =>
		withLoop("loop", (loop, ask) =>
			inTerminal(
				`${TOP} -p ${loop.pid} --window 2 --workers lo`,
				async ({ shows, press, screen }) => {
					await shows(/\(epoll\)/);
					ask("l");
					await loop.says(/(stall .*\n){32}/);
					const share = /stalled (\d+)% of the time(.*\n)+.*look_up_price/;
					const shown = Number(share.exec(await shows(share))[1]);
					const inWindow = ownStalls(loop).filter(
						([from], _, all) => from > all.at(-1)[1] - 2000,
					);
					const own = inWindow.reduce((sum, [from, to]) => sum + to - from, 0) / 2000;
					assertNear(shown, 100 * own, 10);
					press("+", "+", "+", "+");
					assert.doesNotMatch(await shows(/stalls? ≥ 100 ms/), /look_up_price/);
					press("-", "-", "-", "-");
					await shows(/≥ 5.00 ms(.*\n)+.*look_up_price/);
					press("p");
					const paused = await shows(/paused/);
					ask("l");
					await sleep(2600);
					assert.equal(screen(), paused);
					press("p");
					await sleep(600);
					assert.doesNotMatch(screen(), /look_up_price/);
					await shows(/0 stalls .* stalled 0% of the time/);
				},
			),
		),
);

live("a hostile name stays text, NO_COLOR has no colour, and the last view stays", () =>
	withLoop("\x1b[2J\x1b[31m中\n", ({ pid }, ask) =>
		inTerminal(`NO_COLOR=1 ${TOP} -p ${pid}`, async ({ shows, press, screen }) => {
			await shows(/\(epoll\)/);
			ask("sq");
			await shows(/ended\n(.*\n)+.*look_up_price(.*\n)+The target has exited/);
			press("4");
			await shows(/\\x1b\[2J\\x1b\[31m中\\x0a/);
			assert.doesNotMatch(screen("-e").replaceAll("\x1b", "ESC"), /ESC\[[\d;]*\b[34][0-8]\b/);
		}),
	),
);

for (const signal of ["INT", "TERM", "QUIT", "SEGV"]) {
	live(`the terminal is restored after SIG${signal}`, () =>
		withLoop("loop", ({ pid }) =>
			inTerminal(
				`ulimit -c 0; was=$(stty -g); sh -c 'echo $$ > pid; exec ${BINARY} top -p ${pid}'; [ "$was" = "$(stty -g)" ] && echo restored`,
				async ({ shows, tmux }) => {
					await shows(/Hot spots/);
					process.kill(Number(fs.readFileSync(scratch("pid"))), `SIG${signal}`);
					await shows(/restored/);
					assert.equal(tmux("display", "-p", "#{alternate_on} #{cursor_flag}"), "0 1\n");
				},
			),
		),
	);
}

live("a line of --headless ends in the time at which its stall began, in UTC", () =>
	withLoop("loop", async (loop, ask) => {
		const command = [BINARY, "top", "--headless", "-p", loop.pid, "-d", 60];
		const top = new Background("env", ["TZ=Asia/Tokyo", ...command]);
		try {
			await top.says(/Tracing/);
			const asked = Date.now();
			ask("s");
			const [line, length, date, time] = await top.says(
				/^\[BLOCK\] (\S+)ms pid=.* look_up_price .* at (\S+) (\S+) UTC$/m,
			);
			const began = Date.parse(`${date}T${time}Z`);
			assert.ok(began >= asked - 2 && began + Number(length) <= Date.now() + 2, line);
		} finally {
			await top.stop();
		}
	}),
);

live("without a terminal it says what to use, and a bare word is a name", () => {
	assertRefused(execute(BINARY, ["top", "-p", process.pid]), 2, /use --headless/);
	assertRefused(execute(BINARY, ["top", "--headless", "no-such-name"]), 1, /no process is named/);
	assert.match(
		succeed(BINARY, [
			"top",
			"--headless",
			"--threshold",
			500,
			"--duration",
			0.2,
			"--",
			"sleep",
			5,
		]).stderr,
		/No stall passed/,
	);
});
