// The README's commands, as they are written there.
import assert from "node:assert/strict";
import fs from "node:fs";

import { withProgram } from "../support/processes.js";
import { program, ROOT, scratch, succeed } from "../support/product.js";
import { onHost } from "./live.js";

const commands = fs.readFileSync(`${ROOT}README.md`, "utf8").match(/(?<=^ {4})\S.*/gm);

onHost("the README's commands work", () =>
	withProgram(program("planted"), ["deadlock"], ({ pid }) => {
		// The two that set up are run by CI itself, and by the demo's test.
		assert.deepEqual(
			commands.filter((line) => line.startsWith("make")).map((line) => line.split(/ +/)[1]),
			["demo", "test"],
		);
		for (const line of commands.filter((command) => !command.startsWith("make"))) {
			const script = line.replace("sudo ", "").replace("PID", pid).replace("-d 30", "-d 0.3");
			succeed("sh", ["-ec", `${script}\ncp out.svg before.svg; cp out.svg after.svg`], {
				cwd: scratch(""),
				env: { PATH: `${ROOT}build:${process.env.PATH}` },
			});
		}
		assert.match(fs.readFileSync(scratch("report.html"), "utf8"), /This is a deadlock/);
		assert.ok(fs.statSync(scratch("diff.png")).size > 1000);
	}),
);
