// run.js RELEASED_BINARY [PATTERN]: lists where our outputs differ from the release's.
//
// Both binaries run every case. What each wrote, with its messages and exit status, is kept in
// build/compare/{release,current}/CASE/, so `diff -r` shows any difference in full. Here, files
// that first differ in the same way are listed once, so that one reworded sentence is one entry.
import fs from "node:fs";
import path from "node:path";

import { BINARY, execute, ROOT } from "../support/product.js";
import { cases } from "./cases.js";
import { keysOf, recordWith } from "./recordings.js";

const FOLDER = path.join(ROOT, "build/compare");
const CONTEXT = 60;
const [released, pattern = ""] = process.argv.slice(2);
const binaries = { release: path.resolve(released), current: BINARY };

/** An OTF2 archive has a random id, so it is compared as otf2-print shows it, without that. */
function contentsOf(file) {
	if (!file.endsWith(".otf2")) return fs.readFileSync(file);
	const { stdout } = execute("otf2-print", ["-A", file]);
	return Buffer.from(stdout.replace(/^Trace identifier.*/m, ""));
}

/** Returns the contents of each file that a case left, by name. */
function outputsOf(side, { name, args }) {
	const cwd = path.join(FOLDER, side, name);
	fs.rmSync(cwd, { recursive: true, force: true });
	fs.mkdirSync(cwd, { recursive: true });
	const { status, bytes, stderr } = execute(binaries[side], args, { cwd });
	fs.writeFileSync(`${cwd}/stdout`, bytes);
	fs.writeFileSync(`${cwd}/stderr`, stderr);
	fs.writeFileSync(`${cwd}/status`, `exit status ${status}\n`);
	const files = execute("find", ["-type", "f", "-printf", "%P\n"], { cwd }).stdout;
	return new Map(
		files
			.trimEnd()
			.split("\n")
			.map((file) => [file, contentsOf(path.join(cwd, file))]),
	);
}

function firstDifference(old, current) {
	if (!old || !current) return old ? "no longer written" : "newly written";
	if (old.includes(0) || current.includes(0)) return "binary contents differ";
	const at = old.findIndex((byte, i) => byte !== current[i]);
	const start = at < 0 ? old.length : at;
	const excerpt = (bytes) =>
		JSON.stringify(String(bytes.subarray(Math.max(0, start - 12), start + CONTEXT)));
	return `- ${excerpt(old)}\n+ ${excerpt(current)}`;
}

const differences = new Map();
function note(difference, where) {
	const kind = `${path.extname(where)} ${difference.replace(/\d+/g, "")}`;
	if (!differences.has(kind)) differences.set(kind, { difference, places: [] });
	differences.get(kind).places.push(where);
}

// Two recordings never have the same bytes, so those are compared by the keys of their details.
const [oldRecordings, newRecordings] = Object.entries(binaries).map(([side, binary]) =>
	recordWith(binary, path.join(FOLDER, "recorded", side)),
);
const [oldKeys, newKeys] = [oldRecordings, newRecordings].map(keysOf);
for (const key of oldKeys) if (!newKeys.has(key)) note(`no longer recorded: ${key}`, "recordings");
for (const key of newKeys) if (!oldKeys.has(key)) note(`newly recorded: ${key}`, "recordings");

let compared = 0;
for (const each of cases(oldRecordings).filter(({ name }) => name.match(pattern))) {
	const [old, current] = Object.keys(binaries).map((side) => outputsOf(side, each));
	for (const file of new Set([...old.keys(), ...current.keys()])) {
		compared++;
		if (!old.has(file) || !current.get(file)?.equals(old.get(file)))
			note(firstDifference(old.get(file), current.get(file)), `${each.name}/${file}`);
	}
}

let different = 0;
for (const { difference, places } of differences.values()) {
	different += places.length;
	console.log(`${places[0]}${places.length > 1 ? ` and ${places.length - 1} more` : ""}`);
	console.log(difference.replace(/^/gm, "    "));
}
console.log(`${compared} outputs compared, ${different} differences. They are in build/compare.`);
process.exitCode = different ? 1 : 0;
