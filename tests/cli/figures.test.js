// One quantity has one figure. These read each from the headline, the sentences, the graph and the
// tables of every incident's report and diffs, as a reader would, and compare them.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { assertNear, BINARY, data, framesOf, ROOT, scratch, succeed } from "../support/product.js";

const MAX_HEIGHT = 1000;
const PANEL_WIDTH = 1180;
const TIME = String.raw`[\d.,]+ (?:ns|µs|ms|s)\b`;
const UNITS = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 };

const filesIn = (folder) =>
	fs
		.readdirSync(path.join(ROOT, "tests/incidents", folder))
		.map((name) => path.join(ROOT, "tests/incidents", folder, name));
const nameOf = (file) => path.basename(file, ".folded.gz");
const plain = (markup) =>
	markup.replace(/<[^>]*>/g, "").replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));

function ns(text) {
	const [number, unit] = text.split(" ");
	return Number(number.replaceAll(",", "")) * UNITS[unit];
}

/** Figures have three digits, so two that are rounded apart may differ in the last. */
const assertSame = (actual, expected, what) => assertNear(actual, expected, expected * 0.011, what);

function rowsOf(html, title) {
	const table = new RegExp(`aria-label="${title}"><table>[^]*?<tbody>([^]*?)</tbody>`).exec(html);
	return [...(table?.[1] ?? "").matchAll(/<tr>(.*)<\/tr>/g)].map(([, row]) =>
		row.split(/<\/t[hd]>/).map(plain),
	);
}

/** What a reader can see in the report of a command. */
function read(...args) {
	const [page, json] = [scratch("figures.html"), scratch("figures.json")];
	succeed(BINARY, [...args, "-o", page, "-o", json]);
	const html = fs.readFileSync(page, "utf8");
	const [root, ...frames] = framesOf(html);
	const timeOf = ({ tooltip }) =>
		ns(new RegExp(String.raw`\((${TIME}), [\d.]+%`).exec(tooltip)[1]);
	const lines = [...html.matchAll(/data-number="(\d)"><rect x=".*?" y="(.*?)" width="(.*?)"/g)];
	return {
		html,
		facts: JSON.parse(fs.readFileSync(json, "utf8")),
		hasGraph: /<text[^>]*>Where (a request's|the requests'|the job's) time/.test(html),
		headline: plain(/<p class="headline">.*/.exec(html)[0]),
		sentences: [...html.matchAll(/<p class="answer".*?<span>(.*)/g)].map(([, text]) =>
			plain(text),
		),
		root,
		timeOf,
		part: (name) => frames.find((frame) => frame.y === root.y - 16 && frame.name === name),
		/** The share of the first panel's width that has the line of a finding. */
		marked: (number) =>
			lines
				.filter(([, of, y]) => Number(of) === number && Number(y) < root.y)
				.reduce((sum, [, , , width]) => sum + width / PANEL_WIDTH, 0),
	};
}

function checkParts({ html, headline, root, part, timeOf }) {
	const rows = rowsOf(html, 'Where [^"]* time (?:goes|went)');
	assert.ok(rows.length);
	for (const [name, time, share] of rows) {
		assertSame(timeOf(part(name)), ns(time), name);
		assertNear(part(name).width / PANEL_WIDTH, parseFloat(share) / 100, 0.006, name);
	}
	const shares = rows.map(([, , share]) => share);
	for (const [, share] of headline.matchAll(/[:,] ([\d.]+%) /g))
		assert.ok(shares.includes(share), `${share} of the headline, among ${shares}`);

	const mean = new RegExp(`took (${TIME}) on average`).exec(headline);
	if (mean) assertSame(timeOf(root), ns(mean[1]), "the mean");
	const handlers = rowsOf(html, "Time by handler").map(([, time]) => ns(time));
	if (handlers.length)
		assertSame(
			handlers.reduce((a, b) => a + b),
			timeOf(root),
			"the handlers",
		);
}

/** Returns how many figures of sentences it compared with the graph. */
function checkFindings({ facts, sentences, marked, root, part, timeOf }) {
	const front = facts.services?.find((service) => service.program === root.name);
	let compared = 0;
	for (const [index, sentence] of sentences.entries()) {
		const { accounted_ns: own = 0, queue_ns: queue = 0, service } = facts.findings[index];
		if (!own || (front && service !== front.id)) continue;
		const each = /^Requests (to .* )?take/.test(sentence) ? facts.requests.count : 1;
		const whole = timeOf(root) * (/goes/.test(root.heading) ? facts.requests.count : 1);
		assertNear(marked(index + 1), (own + queue) / whole, 0.015, `the mark of ${index + 1}`);

		const pattern = String.raw`(?:and (?:wait|spend)|Then they wait|waited|spent) ≈?(${TIME})(?! of that in \S+ \(PID)`;
		const said =
			new RegExp(`Of the requests' time, that is (${TIME})`).exec(sentence) ??
			new RegExp(pattern).exec(sentence.replace(/\. (?!Then).*/, ""));
		if (said) assertSame(ns(said[1]), own / each, `the sentence of ${index + 1}`);
		const queued = new RegExp(`(?:queue|are held) for (${TIME}) of that`).exec(sentence);
		const queues = ["queued, not yet read", "read, and behind other work of its thread"];
		if (queued)
			assertSame(
				queues.reduce((sum, name) => sum + (part(name) ? timeOf(part(name)) : 0), 0),
				ns(queued[1]),
				"the queue",
			);
		compared += !!said + !!queued;
	}
	return compared;
}

function checkReport(file) {
	const report = read("report", file);
	const height = Number(/height="(\d+)"/.exec(succeed(BINARY, ["render", file]).stdout)[1]);
	assert.ok(height <= MAX_HEIGHT, `${height} pixels tall`);
	if (!report.hasGraph) return 0;
	report.root.heading = />(Where [^<]* time \w+)</.exec(report.html)[1];
	checkParts(report);
	return checkFindings(report);
}

/** Each side of a diff has the figures that it has alone. Returns how many changes it compared. */
function checkDiff(before, after) {
	const diff = read("diff", before, after);
	const went = new RegExp(`^Requests (?:to .* )?went from (${TIME}) to (${TIME})`).exec(
		diff.headline,
	);
	if (!diff.hasGraph || !went) return 0;
	assert.equal(diff.root.label.replace(/.*: /, ""), `${went[1]} → ${went[2]}`);

	const alone = [before, after].map((file) => read("report", file));
	const title = "Where a request&#39;s time goes";
	for (const [name, ...times] of rowsOf(diff.html, title)) {
		const bare = name.replace(/ \(.* calls\)$/, "");
		for (const [side, { html }] of alone.entries()) {
			const row = rowsOf(html, title).find((each) => each[0] === bare);
			if (row) assertSame(ns(times[side]), ns(row[1]), `${bare}, alone`);
		}
		const frame = diff.part(bare);
		if (frame) assertSame(diff.timeOf(frame), ns(times[1]), `${bare}, in the graph`);
	}

	let compared = 0;
	for (const [index, change] of diff.facts.findings.slice(0, 3).entries()) {
		const side = Number(change.change > 0);
		const { findings, requests } = alone[side].facts;
		const same = findings.find(
			(each) =>
				!change.part &&
				!(each.functions > 1) &&
				each.accounted_ns &&
				["service", "reason", "function", "callee"].every(
					(key) => each[key] === change[key],
				),
		);
		const said = [
			...diff.sentences[index].matchAll(new RegExp(`(${TIME})(?:/| a )request`, "g")),
		];
		assert.ok(marksSomething(diff, index + 1), `change ${index + 1} is marked`);
		if (!same) continue;
		const figure = said[change.status === "changed" ? side : 0][1];
		assertSame(ns(figure), same.accounted_ns / requests.count, `change ${index + 1}`);
		compared++;
	}
	return compared;
}

const marksSomething = ({ html }, number) => html.includes(`data-number="${number}"`);

/** Goes on past a failure, so that one run names them all. */
function checkEach(cases, check, leastCompared) {
	const failures = [];
	let compared = 0;
	for (const files of cases) {
		try {
			compared += check(...files);
		} catch (error) {
			failures.push(`${files.map(nameOf).join(" to ")}: ${error.message}`);
		}
	}
	assert.deepEqual(failures, []);
	assert.ok(compared >= leastCompared, `only ${compared} figures were compared`);
}

const recordings = [...filesIn("recordings"), ...filesIn("production/recordings")];

test("every incident's headline, sentences, graph and tables agree, and its picture fits a screen", () =>
	checkEach(
		recordings.map((file) => [file]),
		checkReport,
		90,
	));

test("every incident has the same figures in a diff with itself", () =>
	checkEach(
		recordings.map((file) => [file, file]),
		checkDiff,
		0,
	));

test("a change has the figures that each side has alone, either way round", () => {
	const pairs = filesIn("fixed").map((fixed) => [
		fixed,
		fixed.replace("/fixed/", "/recordings/"),
	]);
	pairs.push(["fixed", "again"].map((name) => data(`tasks/pool-${name}.folded.gz`)));
	checkEach([...pairs, ...pairs.map((pair) => [...pair].reverse())], checkDiff, 15);
});
