// The tutorial's commands, as they are written there, and the output that it shows for them.
import assert from "node:assert/strict";
import fs from "node:fs";

import { ROOT, scratch, succeed } from "../support/product.js";
import { onHost } from "./live.js";

const STEP_MARK = "=== next step ===";
const blocks = [
	...fs.readFileSync(`${ROOT}docs/tutorial.md`, "utf8").matchAll(/^```(sh|text)\n([^]*?)^```/gm),
];

/** Figures differ from run to run, and so does where a line wraps. */
const withoutFigures = (text) =>
	text
		.replace(/[≈×+-]?\b\d[\d.,]*\b(%| (ns|µs|ms|s)\b)?/g, "N")
		.replace(/\s+/g, " ")
		.trim();

onHost("the tutorial's commands print what it shows", () => {
	// CI itself installs and builds.
	const [install, ...steps] = blocks;
	assert.match(install[2], /^scripts\/install-packages build\nmake\nsudo make install\n$/);

	const script = steps
		.filter(([, kind]) => kind === "sh")
		.map(([, , commands]) => commands.replaceAll("sudo ", ""))
		.join(`echo "${STEP_MARK}"\n`);
	const outputs = succeed(
		"bash",
		["-c", `exec 2>&1; trap 'kill $(jobs -p) 2>/dev/null' EXIT\n${script}`],
		{
			cwd: ROOT,
			env: { PATH: `${ROOT}build:/usr/bin:/bin`, HOME: scratch("") },
		},
	).stdout.split(STEP_MARK);

	let step = -1;
	for (const [, kind, text] of steps) {
		if (kind === "sh") step++;
		for (const passage of kind === "text" ? text.split("…") : [])
			assert.ok(
				withoutFigures(outputs[step]).includes(withoutFigures(passage)),
				`${passage}\nis not in\n${outputs[step]}`,
			);
	}
	assert.match(outputs.at(-2), /exit status 3/);
	for (const file of ["before.svg", "ticket.html", "diff.png", "comment.md"])
		assert.ok(fs.statSync(scratch(`slow-site/${file}`)).size > 1000, file);
});
