// The account of whole applications, from recordings whose cause is known.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import Ajv from "ajv";

import { assertNear, data, findingsOf, ROOT, run, scratch } from "../support/product.js";

const reportOn = (name) => findingsOf(data(`captures/${name}.folded.gz`));

test("MediaWiki with one worker leads with the queue, and what the worker does", () => {
	const { answer, headline, findings } = reportOn("mediawiki-one-worker");
	assert.equal(answer, "stalls");
	assert.match(headline, /^266 requests took 884 ms on average.*: 95% queued/);
	assert.match(findings[0].sentence, /queue for 844 ms of that.*busy time on the CPU/);
});

test("MediaWiki behind a backup names the caller, and not only the wrapper of every query", () => {
	const [first] = reportOn("mediawiki-backup").findings;
	assert.match(first.telling_caller, /^WikiPage::lockAndGetLatest /);
	assert.match(first.sentence, /port 3306 .* under WikiPage::lockAndGetLatest/);
});

test("Redmine under a quota leads with the quota, and has Ruby's lock once", () => {
	const reasons = reportOn("redmine-quota").findings.map(({ reason }) => reason);
	assert.equal(reasons[0], "throttled");
	assert.deepEqual(
		reasons.filter((reason) => /gil|condition/.test(reason)),
		["gil"],
	);
});

test("Roundcube behind nginx has an account for each, and leads with its few slow requests", () => {
	const report = reportOn("roundcube-slow-smtp");
	const [first] = report.findings;
	const service = (program) => report.services.find((each) => each.program === program);
	assert.match(
		first.sentence,
		/port 587 in rcube_smtp::send_mail.* Only 1 request in 2\d .* holds up nginx/,
	);
	assert.equal(first.service, service("php-fpm8.2").id);
	assert.deepEqual(report.requests, service("nginx").requests);
	assert.ok(
		first.worst_s >= Math.floor(report.start_ns / 1e9) &&
			first.worst_s <= (report.start_ns + report.duration_ns) / 1e9,
	);
	for (const { requests, pids } of report.services) {
		assertNear(
			requests.parts.reduce((sum, { share }) => sum + share, 0),
			1,
			1e-6,
		);
		assert.equal(
			requests.series.reduce((sum, { count }) => sum + count, 0),
			requests.count,
		);
		assert.ok(pids.length > 1);
	}

	const schema = JSON.parse(
		fs.readFileSync(path.join(ROOT, "docs/findings.schema.json"), "utf8"),
	);
	const isValid = new Ajv({ strict: false }).compile(schema);
	assert.ok(isValid(report), JSON.stringify(isValid.errors));
});

test("an application that is an installed package has functions of its own, also in its picture", () => {
	const file = data("captures/hyperkitty-row-lock.folded.gz");
	const picture = scratch("hyperkitty.svg", run(["render", file]).stdout);
	for (const input of [file, picture])
		assert.equal(
			findingsOf(input).findings[0].function,
			"thread_index (hyperkitty/views/thread.py)",
		);
});

test("a picture that a filter has emptied is not healthy", () => {
	const file = path.join(ROOT, "tests/incidents/recordings/php-flock.folded.gz");
	const picture = scratch(
		"filtered.svg",
		run(["render", file, "--exclude", "lock_session"]).stdout,
	);
	assert.equal(findingsOf(picture).answer, "unsure");
});

test("a runtime whose tasks cannot be seen is unsure, and says so", () => {
	const file = path.join(ROOT, "tests/incidents/recordings/redis-idle.folded.gz");
	const rules = scratch("opaque.rules", "opaque = aeMain\n");
	const report = JSON.parse(run(["report", file, "--rules", rules, "--format", "json"]).stdout);
	assert.deepEqual([findingsOf(file).answer, report.answer], ["healthy", "unsure"]);
	assert.match(report.headline, /runs tasks of its own, and what those wait for cannot be seen/);
});

const incident = (name) => path.join(ROOT, "tests/incidents", `${name}.folded.gz`);

test("a finding that is the whole of a part has that part's figure", () => {
	const { requests, findings } = findingsOf(incident("recordings/python-gthread-lock"));
	const [lock] = requests.parts;
	const milliseconds = Math.round((lock.share * requests.mean_ns) / 1e6);
	assert.match(findings[0].sentence, new RegExp(`wait ${milliseconds} ms of that for a lock`));
});

test("the picture of a job that computes speaks of no requests, and draws that time", () => {
	const job = incident("production/recordings/job-startup-imports");
	const picture = run(["render", job]).stdout;
	assert.match(picture, />Where the job's time went</);
	assert.match(picture, />running: 3.32 s<[^]*>compile_routes \(routes.py\)</);
	assert.match(run(["render", job, "--frames=all"]).stdout, /--metric on-cpu draws that/);
	assert.doesNotMatch(run(["render", "--metric", "on-cpu", job]).stdout, /on-cpu draws that/);
});

test("a wait for the thread that makes the call counts once, as the call", () => {
	// In both, all but 3 ms of a request is one call of 200 ms.
	for (const name of ["go-upstream", "varnish-upstream"]) {
		const { requests, findings } = findingsOf(incident(`recordings/${name}`));
		assert.equal(requests.parts[0].peer, "port 18081");
		assertNear(requests.parts[0].share, 1, 0.05);
		assert.match(findings[0].sentence, /wait ≈?(19|20)\d ms of that/);
	}
});

test("a diff lists a wait once, and not again for each thread that passes it on", () => {
	const sides = ["before", "after"].map((side) => data(`captures/varnish-${side}.folded.gz`));
	const { headline, findings } = JSON.parse(run(["diff", "--format", "json", ...sides]).stdout);

	assert.equal(findings.length, 1);
	assert.match(findings[0].sentence, /VBF_Fetch, from 1.07 ms\/request to 27.9 .*makeThumbnail/);
	assert.match(headline, /interval: ×17 to ×27/);
});

test("a finding's waits are not said to be of more requests than there were", () => {
	const { stdout } = run(["report", "--format", "md", data("captures/varnish-after.folded.gz")]);

	assert.match(stdout, /289 requests took/);
	for (const [, count] of stdout.matchAll(/(\d+) requests/g)) assert.ok(count <= 289, count);
});

test("a goroutine's wait for a peer and its poller's count once", () => {
	const { requests, findings } = findingsOf(
		incident("production/recordings/tiers-missing-index"),
	);
	const [, milliseconds] = /wait ≈?([\d.]+) ms of that/.exec(findings[0].sentence);
	assertNear(Number(milliseconds), (requests.parts[0].share * requests.mean_ns) / 1e6, 0.5);
});

test("a proxy's old WebSockets are no calls, however often it wakes before they are recognised", () => {
	const { answer, findings } = reportOn("haproxy-old-websockets");
	assert.deepEqual([answer, findings], ["unsure", []]);
});
