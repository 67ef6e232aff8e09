// What is installed, and many files at once.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import {
	asFolded,
	assertRefused,
	attempt,
	BINARY,
	data,
	findingsOf,
	Folded,
	ROOT,
	run,
	scratch,
	succeed,
} from "../support/product.js";

const prefix = scratch("stage/opt/x");
const make = (target) =>
	succeed("make", ["-s", "-C", ROOT, target, `DESTDIR=${scratch("stage")}`, "PREFIX=/opt/x"], {
		env: { MAKEFLAGS: "" },
	});
const optionsIn = (text) => [...new Set(text.match(/(?<=^ *(-\w, )?)--[a-z-]+/gm))].sort();

test("the manual pages and each shell's completion have the options of --help", () => {
	make("install");
	for (const command of ["", "record", "render", "report", "diff", "top"]) {
		const options = optionsIn(
			succeed(`${prefix}/bin/offcpu-flame`, [command, "--help"].filter(Boolean)).stdout,
		);
		const page = succeed(
			"man",
			[
				"--warnings",
				"-l",
				`${prefix}/share/man/man1/offcpu-flame${command && "-"}${command}.1`,
			],
			{ env: { MANWIDTH: "300", LC_ALL: "C.UTF-8" } },
		);
		const scripts = {
			bash: `. ${prefix}/share/bash-completion/completions/offcpu-flame; COMP_WORDS=(x ${command || "-q"} --); COMP_CWORD=2; _offcpu_flame; printf '%s\\n' "\${COMPREPLY[@]}"`,
			zsh: `_arguments() { print -l -- \${@#\\*} }; words=(x ${command || "-q"} --); CURRENT=3; . ${prefix}/share/zsh/site-functions/_offcpu-flame`,
			fish: `source ${prefix}/share/fish/vendor_completions.d/offcpu-flame.fish; complete -C 'offcpu-flame ${command} --'`,
		};
		assert.deepEqual([optionsIn(page.stdout), page.stderr], [options, ""]);
		for (const [shell, script] of Object.entries(scripts)) {
			const { stdout } = succeed(shell, ["-c", script], {
				env: { HOME: scratch(""), PATH: `${prefix}/bin:${process.env.PATH}` },
			});
			assert.deepEqual(optionsIn(stdout), options, `${shell} ${command}`);
		}
	}
	assert.match(
		fs.readFileSync(`${prefix}/lib/systemd/system/offcpu-flame.service`, "utf8"),
		/^ExecStart=\/opt\/x\/bin\/offcpu-flame /m,
	);
	make("uninstall");
	assert.equal(succeed("find", [prefix, "-type", "f"]).stdout, "");
	assertRefused(attempt(["describe", "csh"]), 2, /give bash, zsh, fish, or man/);
});

test("many recordings merge with exact totals, counts and length, by label", () => {
	const file = data("versions/1/recording.folded");
	const text = fs.readFileSync(file, "utf8");
	const { id, duration_ns: length } = new Folded(text).recording;
	for (const host of ["web1", "web2"]) {
		fs.mkdirSync(scratch(host));
		for (let i = 0; i < 60; i++)
			scratch(
				`${host}/${i}.folded`,
				text
					.replaceAll(id, `${host}-${i}`)
					.replace(/"start_ns":\d+/, `"start_ns":${1 + i * length}`),
			);
	}
	const inputs = ["--label", "web1", scratch("web1"), "--label", "web2", scratch("web2")];
	run(["report", ...inputs, "-o", scratch("fleet.html"), "-o", scratch("fleet.md")]);

	const [one, all] = [findingsOf(file), findingsOf(scratch("fleet.html"))];
	assert.deepEqual(
		[all.total, all.findings[0].count, all.duration_ns],
		[one.total * 120, one.findings[0].count * 120, length * 60],
	);
	assert.match(
		fs.readFileSync(scratch("fleet.md"), "utf8"),
		/120 recordings[^]*Time by label[^]*`web1` .* 50% [^]*`web2` .* 50% /,
	);
	assert.equal(new Folded(asFolded(scratch("web1"))).sum(), one.total * 60);
	const { findings, minor } = JSON.parse(
		succeed(BINARY, ["diff", scratch("web1"), scratch("web2"), "--format", "json"]).stdout,
	);
	assert.deepEqual([findings, minor[0].change], [[], 0]);
	assertRefused(attempt(["render", `${ROOT}docs`]), 1, /folder with no .folded/);
});
