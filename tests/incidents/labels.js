// Reads the cases' labels, and judges a JSON report by one.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const CASES = fileURLToPath(new URL("cases", import.meta.url));
export const PRODUCTION_CASES = fileURLToPath(new URL("production/cases", import.meta.url));

/** The production-shaped incidents are counted by the first word of their names. */
export const FAMILIES = ["async", "cpu", "job", "mixed", "system", "tiers"];

const LACK_OF_CPU = ["preempted", "throttled"];
const CALM_HEADLINE = /^No stall is (worth naming|certain)\b(?!.*got no answer)/;

function readCase(file) {
	const text = fs.readFileSync(file, "utf8");
	const values = (key) =>
		[...text.matchAll(new RegExp(`^# ${key}: *(.+?) *$`, "gm"))].map((match) => match[1]);
	const expected = values("EXPECT");
	if (!expected.length) throw new Error(`${file} has no "# EXPECT:" line`);
	return {
		file,
		name: path.basename(file, ".sh"),
		isControl: expected.join() === "nothing",
		expected,
		reasons: values("REASON"),
		packages: values("NEEDS").join(" "),
	};
}

export const readCases = (folder = CASES) =>
	fs
		.readdirSync(folder)
		.filter((name) => name.endsWith(".sh"))
		.sort()
		.map((name) => readCase(path.resolve(folder, name)));

// Labels use groups such as (?i:...), which JavaScript's regular expressions lack in Node 18.
function matches(pattern, text) {
	const { status, stderr } = spawnSync("grep", ["-P", "-e", pattern], { input: `${text}\n` });
	if (status !== 0 && status !== 1) throw new Error(`cannot match ${pattern}: ${stderr}`);
	return status === 0;
}

/** What a reader of the report sees first. */
export const leadOf = (report) => report.findings[0]?.sentence ?? report.headline;

/**
 * Two kinds of wrong report send the reader the wrong way, and have verdicts of their own.
 * @returns {"right" | "wrong" | "all-clear" | "blames CPU"}
 */
export function judge(label, report) {
	const [first] = report.findings;
	if (label.isControl) return first || !CALM_HEADLINE.test(report.headline) ? "wrong" : "right";
	if (!first) return report.answer === "unsure" ? "wrong" : "all-clear";

	const reasonFits = label.reasons.every((pattern) => matches(`^(?:${pattern})$`, first.reason));
	if (reasonFits && label.expected.every((pattern) => matches(pattern, first.sentence)))
		return "right";
	const isCpuBound = label.reasons.length > 0 && reasonFits;
	return LACK_OF_CPU.includes(first.reason) && !isCpuBound ? "blames CPU" : "wrong";
}
