// What once misled a reader of the pages, or lost them their way.
import assert from "node:assert/strict";
import test from "node:test";

import { largeFolded } from "../support/inputs.js";
import { assertNear, BINARY, data, scratch, succeed } from "../support/product.js";
import {
	frameNamed,
	inBrowser,
	isInSight,
	press,
	printed,
	rectOf,
	search,
	textOf,
	written,
} from "./browser.js";
import { incident, service } from "./recordings.js";

const PHONE = { viewport: { width: 390, height: 700 }, isMobile: true, hasTouch: true };
const report = () => written("service.html", ["report", ...service()]);
const widthOf = (page, selector) =>
	page.evaluate((wanted) => document.querySelector(wanted).getBBox().width, selector);

test("a search paints only its share of a strip, and a zoom still tells of the other panel's matches", () => {
	const idle = (name, weight) =>
		`app;${name};pthread_cond_wait;futex_wait_[k];schedule_[k] ${weight}\n`;
	const input = `app;save;log;fsync;io_schedule_[k];schedule_[k] 500000\n${idle("log;idle", 170000)}${idle("idle", 830000)}`;
	return inBrowser(
		written("share.svg", ["render", "--idle-pattern=^idle$"], input),
		async (page) => {
			await search(page, "log");
			const whole = (await frameNamed(page, "all idle time")).width;
			assertNear(
				(await widthOf(page, ".panel + .panel .hidden-matches")) / whole,
				0.17,
				0.005,
			);
			await rectOf(page, "save").click();
			assert.match(
				await textOf(page, ".matched"),
				/of save, .* of all stalls, 17.00% of all idle time$/,
			);
		},
	);
});

test("a box stays under the pointer when it unfolds, and the last breadcrumb is whole", () => {
	const long = `handle_${"a_very_long_name_".repeat(4)}`;
	const input = `app;${long};std::a;std::b;std::c;std::d;save;fsync;io_schedule_[k];schedule_[k] 9\n`;
	return inBrowser(
		written("unfold.svg", ["render", "--stall-pattern=."], input),
		async (page) => {
			const { y } = await frameNamed(page, "std::a");
			await rectOf(page, "std::a").click();
			assert.ok(await frameNamed(page, "std::c"));
			assertNear((await frameNamed(page, "std::a")).y, y, 1);

			await rectOf(page, long).click();
			const crumb = page.locator(".crumbs button").last();
			assert.ok(
				await crumb.evaluate((button) => button.scrollWidth <= button.clientWidth + 1),
			);
			const strokes = await page.evaluate(() =>
				[...document.querySelectorAll(".cursor rect")].map(
					(rect) => getComputedStyle(rect).stroke,
				),
			);
			assert.deepEqual(strokes, ["rgb(255, 255, 255)", "rgb(0, 0, 0)"], "seen on any colour");
		},
	);
});

test("frames too thin to draw are grey and not blank, with a word on why", () =>
	inBrowser(written("thin.svg", ["render"], largeFolded(6000)), async (page) => {
		await press(page, "Reversed");
		assert.match(await textOf(page, ".panel .note"), /too thin to draw/);
		assert.ok((await widthOf(page, ".thin")) > 600);
	}));

test("a clicked stall is spelled as the graph draws it, and its graph comes into sight", () =>
	inBrowser(
		report(),
		async (page) => {
			const lane = page.locator('.lane[data-tid="11"]');
			await lane.evaluate((element) => scrollBy(0, element.getBoundingClientRect().top - 40));
			const { x, y, width, height } = await lane.boundingBox();
			await page.mouse.click(x + width * 0.02, y + height / 2);
			assert.equal(
				await textOf(page, ".stall-stack"),
				"serve → std::layer0 → checkout → reserve → pthread_mutex_lock → futex_wait; woken by worker-2 → save",
			);
			assert.ok(await isInSight(page, "reserve"));

			await page.getByLabel("To, in seconds").fill("11");
			await page.keyboard.press("Enter");
			assert.match(await textOf(page, ".range-status"), /^To is past the end/);
		},
		{ viewport: { width: 1280, height: 600 } },
	));

test("on a phone, a picture has the phone's width, a finger picks a range, and a diff's names have room", async () => {
	await inBrowser(
		written("phone.svg", ["render", ...service()]),
		async (page) => assert.equal(await page.evaluate(() => innerWidth), 390),
		PHONE,
	);
	await inBrowser(
		report(),
		async (page) => {
			await page.locator(".lanes").scrollIntoViewIfNeeded();
			const { y, height } = await page.locator('.lane[data-tid="11"]').boundingBox();
			const touch = await page.context().newCDPSession(page);
			for (const [type, x] of [
				["touchStart", 330],
				["touchMove", 300],
				["touchMove", 260],
				["touchEnd"],
			])
				await touch.send("Input.dispatchTouchEvent", {
					type,
					touchPoints: x ? [{ x, y: y + height / 2 }] : [],
				});
			await page.waitForFunction(() => /from=.*&to=/.test(location.hash));
		},
		PHONE,
	);
	const sides = ["fixed", "again"].map((name) => data(`tasks/pool-${name}.folded.gz`));
	await inBrowser(
		written("phone.html", ["diff", ...sides]),
		async (page) => {
			const name = page.locator('[aria-label="Time by handler"] tbody th').first();
			assert.ok((await name.boundingBox()).width > 300);
			assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 390));
		},
		PHONE,
	);
});

test("print opens strips and folded tables, and repeats a table's headings on each page", () => {
	const stacks = Array.from(
		{ length: 150 },
		(_, i) => `app;step${i};fsync;io_schedule_[k];schedule_[k] ${9000 + i}\n`,
	);
	const input = `${stacks.join("")}app;next_job;pthread_cond_wait;futex_wait_[k];schedule_[k] 900000\n`;
	return inBrowser(
		written("print.html", ["report", "--idle-pattern=next_job"], input),
		async (page) => {
			const pages = (await printed(page)).split("\f");
			assert.match(pages.join("").split("all idle time")[0], /next_job/);
			const ofTable = pages.filter(
				(text) => text.match(/^\W*step\d+ +[\d.]+ ms +[\d.]+ ms/gm)?.length > 5,
			);
			assert.ok(ofTable.length >= 3);
			for (const text of ofTable) assert.match(text, /Function +Stalls +Direct/);
		},
	);
});

test("a diff's downloads are named for the target and the time, and keep their holders", () => {
	const sides = [scratch("idle.folded", "gunicorn;poll;schedule_[k] 5\n"), incident("flask")];
	const reportOf = (file) =>
		JSON.parse(succeed(BINARY, ["report", "--format=json", file]).stdout);
	return inBrowser(written("holders.html", ["diff", ...sides]), async (page) => {
		const [download] = await Promise.all([
			page.waitForEvent("download"),
			press(page, "Download after"),
		]);
		assert.match(download.suggestedFilename(), /^gunicorn-2026-\d\d-\d\d-\d{6}-after.folded$/);
		const [original, copy] = [sides[1], await download.path()].map(
			(file) => reportOf(file).findings[0],
		);
		assert.match(original.sentence, /its holder, gunicorn, sleeps in write_through/);
		assert.equal(copy.sentence, original.sentence);
	});
});
