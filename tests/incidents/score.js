#!/usr/bin/env node
// Plays the cases, and judges the first finding of each report by the case's label.
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parseArgs, promisify } from "node:util";

import { CASES, FAMILIES, judge, leadOf, readCases } from "./labels.js";

const USAGE = `usage: score.js [OPTION...] BINARY [PATTERN...] [-- REPORT-OPTION...]

  --cases FOLDER   where the cases are
  --keep FOLDER    keep the recordings there
  --replay FOLDER  score the recordings kept there, and play nothing
  --jobs N         play N cases at a time

A pattern, such as 'java-*', selects cases by name.`;

function refuse(message) {
	console.error(`score.js: ${message}\n\n${USAGE}`);
	process.exit(2);
}

function readCommandLine(args) {
	const end = args.includes("--") ? args.indexOf("--") : args.length;
	const string = { type: "string" };
	const { values, positionals } = parseArgs({
		args: args.slice(0, end),
		options: { cases: string, keep: string, replay: string, jobs: string },
		allowPositionals: true,
	});
	const [binary, ...patterns] = positionals;
	const jobs = Number(values.jobs ?? 1);
	if (!binary) throw new Error("name the offcpu-flame binary to score");
	fs.accessSync(binary, fs.constants.X_OK);
	if (!Number.isInteger(jobs) || jobs < 1) throw new Error("--jobs takes a whole number from 1");
	if (values.keep && values.replay) throw new Error("give --keep or --replay, not both");
	return {
		...values,
		jobs,
		binary: path.resolve(binary),
		labels: select(readCases(values.cases ?? CASES), patterns.length ? patterns : ["*"]),
		reportOptions: args.slice(end + 1),
	};
}

function select(labels, patterns) {
	const selected = patterns.flatMap((pattern) => {
		const expression = new RegExp(`^${pattern.replaceAll("?", ".").replaceAll("*", ".*")}$`);
		const found = labels.filter(({ name }) => expression.test(name));
		if (!found.length) throw new Error(`no case matches ${pattern}`);
		return found;
	});
	return labels.filter((label) => selected.includes(label));
}

function folderForRecordings({ keep, replay }) {
	if (keep) fs.mkdirSync(keep, { recursive: true });
	if (keep || replay) return path.resolve(keep ?? replay);
	const folder = fs.mkdtempSync(path.join(os.tmpdir(), "incidents-"));
	process.on("exit", () => fs.rmSync(folder, { recursive: true }));
	return folder;
}

const run = (command, args) =>
	promisify(execFile)(command, args, { timeout: 120000, maxBuffer: 1 << 30 });

async function score(label, folder, { binary, replay, reportOptions }) {
	let recording = path.join(folder, `${label.name}.folded`);
	let output;
	try {
		if (!replay) {
			fs.rmSync(recording, { force: true });
			await run("bash", [label.file, binary, recording]);
		} else if (fs.existsSync(`${recording}.gz`)) {
			recording += ".gz";
		}
		output = await run(binary, ["report", recording, "--format", "json", ...reportOptions]);
	} catch (error) {
		const cause = error.killed ? "timed out" : (error.stderr || error.message).trim();
		const needs = replay ? "" : ` (needs: ${label.packages})`;
		return { label, verdict: "not run", said: cause.split("\n").at(-1) + needs };
	}
	const report = JSON.parse(output.stdout);
	return { label, verdict: judge(label, report), said: leadOf(report) };
}

const count = (list, verdict) => list.filter((result) => result.verdict === verdict).length;
const share = (list) => `${count(list, "right")} of ${list.length}`;

/** One line, or none for a set without families. */
function byFamily(incidents, controls) {
	const groups = FAMILIES.map((family) => [
		family,
		incidents.filter(({ label }) => label.name.startsWith(`${family}-`)),
	]).filter(([, members]) => members.length);
	if (!groups.length) return [];
	if (controls.length) groups.push(["controls", controls]);
	return [groups.map(([name, members]) => `${name} ${share(members)}`).join(", ")];
}

function summarize(results) {
	const incidents = results.filter(({ label }) => !label.isControl);
	const controls = results.filter(({ label }) => label.isControl);
	return [
		...byFamily(incidents, controls),
		`${share(incidents)} incidents right, ${share(controls)} controls quiet, ` +
			`${count(results, "not run")} not run`,
		`${count(incidents, "all-clear")} incidents got an all-clear, ` +
			`${count(incidents, "blames CPU")} blamed the CPU falsely`,
	].join("\n");
}

let options;
try {
	options = readCommandLine(process.argv.slice(2));
} catch (error) {
	refuse(error.message);
}

const folder = folderForRecordings(options);
const queue = options.labels.values();
const results = [];
const nameWidth = Math.max(...options.labels.map(({ name }) => name.length));
async function work() {
	for (const label of queue) {
		const result = await score(label, folder, options);
		const verdict = result.verdict === "right" ? "right" : result.verdict.toUpperCase();
		console.log(`${verdict.padEnd(11)}${label.name.padEnd(nameWidth)}  ${result.said}`);
		results.push(result);
	}
}
await Promise.all(Array.from({ length: options.jobs }, work));
console.log(summarize(results));
process.exitCode = results.every(({ verdict }) => verdict === "right") ? 0 : 1;
