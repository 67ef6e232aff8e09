// As root in another user's folder: that user's links and FIFOs lead us nowhere new.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { assertRefused, BINARY, data, execute, scratch, succeed } from "../support/product.js";
import { live } from "./live.js";

const USER = 1234;
const RECORDING = data("versions/1/recording.folded");
const REFUSED = /link of user 1234 .* root follows no such link/;

const asRoot = (name, body) =>
	test(name, { skip: process.geteuid() !== 0 && "it needs root" }, body);

/** A folder of the user's, beside one of root's that holds a file. */
function setUp(name) {
	const [home, system] = ["home", "system"].map((part) => scratch(`${name}-${part}`));
	fs.mkdirSync(home);
	fs.mkdirSync(system);
	fs.chownSync(home, USER, USER);
	fs.writeFileSync(path.join(system, "kept"), "secret 1\n");
	const own = (file) => fs.lchownSync(path.join(home, file), USER, USER);
	return {
		home,
		system,
		own,
		link(from, to) {
			fs.symlinkSync(to, path.join(home, from));
			own(from);
		},
		product: (...args) => execute(BINARY, args, { cwd: home, timeout: 60000 }),
		assertUntouched() {
			assert.deepEqual(fs.readdirSync(system), ["kept"]);
			assert.equal(fs.readFileSync(path.join(system, "kept"), "utf8"), "secret 1\n");
		},
	};
}

asRoot("a user's link to a place of root's is refused, for reading and for writing", () => {
	const { system, link, product, assertUntouched } = setUp("files");
	link("file.svg", path.join(system, "kept"));
	link("palette.map", path.join(system, "kept"));
	link("missing.svg", path.join(system, "new"));
	link("folder", system);
	link("chain.svg", "folder/kept");
	for (const args of [
		...["file.svg", "missing.svg", "chain.svg", "folder/new.svg", "folder/new.otf2"].map(
			(name) => [RECORDING, "-o", name],
		),
		[RECORDING, "--cp"],
		[RECORDING, "--nameattr", "file.svg"],
		["file.svg"],
	])
		assertRefused(product("render", ...args), 1, REFUSED);
	assert.match(product("render", RECORDING, "--rules", "file.svg").stderr, REFUSED);
	assertUntouched();
});

live("the recorder's folders are refused in the same way", () => {
	const { system, link, product, assertUntouched } = setUp("folders");
	link("folder", system);
	for (const args of [
		["--interval", 1, "-d", 1, "--output-dir", "folder", "-p", process.pid],
		["--interval", 1, "-d", 1, "--output-dir", "folder/new/", "-p", process.pid],
		["--stats-dir", "folder", "--", "true"],
		["--events", "folder/kept", "--", "true"],
	]) {
		const { status, stderr } = product("record", ...args);
		assert.notEqual(status, 0);
		assert.match(stderr, REFUSED);
	}
	assertUntouched();
});

asRoot("a user's links to their own files, and to standard output, work", () => {
	const { home, own, link, product } = setUp("own");
	fs.writeFileSync(path.join(home, "mine.svg"), "");
	own("mine.svg");
	link("latest.svg", "mine.svg");
	link("here", ".");
	link("shown.md", "/dev/stdout");
	for (const name of ["latest.svg", "here/new.svg"]) {
		assert.equal(product("render", RECORDING, "-o", name).status, 0);
		assert.equal(product("render", name, "-o", "/dev/null").status, 0);
	}
	assert.ok(fs.lstatSync(path.join(home, "latest.svg")).isSymbolicLink());
	const piped = succeed("sh", ["-c", '"$0" render "$1" -o shown.md | cat', BINARY, RECORDING], {
		cwd: home,
	});
	assert.match(piped.stdout, /^## /);
});

asRoot("root does not wait at a user's FIFO", () => {
	const { home, own, product } = setUp("fifo");
	succeed("mkfifo", [path.join(home, "out.svg")]);
	own("out.svg");
	assertRefused(product("render", RECORDING, "-o", "out.svg"), 1, /FIFO, and has no reader/);
	assertRefused(product("render", "out.svg"), 1, /input is empty/);
});

asRoot("an output that fills the disk leaves its space to the next", () => {
	const { home } = setUp("full");
	const script =
		'mount -t tmpfs -o size=32k none "$2" && cd "$2" && "$0" render "$1" -o big.html -o small.md; ls -A';
	const { stdout, stderr } = execute("unshare", [
		"-m",
		"sh",
		"-c",
		script,
		BINARY,
		RECORDING,
		home,
	]);
	assert.match(stderr, /cannot write big.html: No space left/);
	assert.equal(stdout, "small.md\n");
});
