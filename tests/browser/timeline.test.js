// The report's timeline, and speedscope's own importer.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { pathToFileURL } from "node:url";

import axe from "axe-core";

import {
	asFolded,
	assertNear,
	data,
	findingsOf,
	Folded,
	ROOT,
	scratch,
} from "../support/product.js";
import { frameNamed, inBrowser, launchChromium, press, textOf, written } from "./browser.js";

const TIMED = data("versions/1/timeline.folded");

test("one stall of 300 ms in 30 s is plain to see, and selecting it shows its stack", () =>
	inBrowser(written("timeline.html", ["report", TIMED]), async (page) => {
		const bar = page.locator('.lanes path[data-reason="sleep"][stroke-width="14"]');
		await bar.scrollIntoViewIfNeeded();
		const box = await bar.evaluate((path) => path.getBoundingClientRect().toJSON());
		assertNear(box.width, 11, 3);

		await page.mouse.click(box.x + box.width / 2, box.y + box.height / 2);
		assert.match(
			(await frameNamed(page, "reload_config")).tooltip,
			/^reload_config \(30\d ms, 9\d\.\d\d%\)|100\.00%/,
		);

		await page.mouse.move(box.x - 200, box.y);
		await page.mouse.down();
		await page.mouse.move(box.x + box.width / 2, box.y);
		await page.mouse.up();
		const [, from, to] = /--from (\S+) --to (\S+)/.exec(await textOf(page, ".range-status"));
		const { weight } = findingsOf(TIMED, "--from", from, "--to", to).findings.find(
			(finding) => finding.function === "reload_config",
		);
		assertNear(
			Number(/\((\d+) ms/.exec((await frameNamed(page, "reload_config")).tooltip)[1]),
			weight / 1000,
			1,
		);
		assert.ok(weight < 200000);

		await page.getByLabel("To, in seconds").fill(String(Number(from) + 1));
		await page.keyboard.press("Enter");
		assert.equal(await frameNamed(page, "reload_config"), undefined);
		await press(page, "Whole recording");
		assert.ok(await frameNamed(page, "reload_config"));

		await page.evaluate(axe.source);
		const { violations } = await page.evaluate("axe.run('#timeline')");
		assert.deepEqual(
			violations.map(({ id }) => id),
			[],
		);
	}));

test("speedscope imports our export, and saves the same stacks and weights", async (t) => {
	const file = data("versions/1/recording.folded");
	written("a.speedscope.json", ["render", file, "--idle", "show"]);
	const loader = scratch(
		"load.js",
		`speedscope.loadFileFromBase64("a.json", "${fs.readFileSync(scratch("a.speedscope.json"), "base64")}")`,
	);
	const app = pathToFileURL(`${ROOT}node_modules/speedscope/dist/release/index.html`);
	const browser = await launchChromium("--enable-unsafe-swiftshader");
	t.after(() => browser.close());
	await inBrowser(
		`${app}#localProfilePath=${loader}`,
		async (page) => {
			await page.waitForFunction(() => document.title.includes("waits for"));
			const [download] = await Promise.all([
				page.waitForEvent("download"),
				page.keyboard.press("Control+s"),
			]);
			const {
				shared,
				profiles: [profile],
			} = JSON.parse(fs.readFileSync(await download.path()));
			const timeIn = (name) =>
				profile.events
					.filter(({ frame }) => shared.frames[frame].name === name)
					.reduce((sum, { type, at }) => sum + (type === "C" ? at : -at), 0);
			const ours = new Folded(asFolded(file));
			assert.deepEqual(
				[profile.unit, profile.endValue, timeIn("sync_log")],
				["microseconds", ours.sum(), ours.sum(/;sync_log;/)],
			);
		},
		{ browser },
	);
});
