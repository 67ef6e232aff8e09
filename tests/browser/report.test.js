import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import axe from "axe-core";

import { assertNear, data, run } from "../support/product.js";
import {
	frameNamed,
	framesOn,
	inBrowser,
	press,
	printed,
	rectOf,
	textOf,
	written,
} from "./browser.js";
import { incident, production } from "./recordings.js";

const RECORDING = data("versions/1/recording.folded");
const report = () => written("report.html", ["report", RECORDING]);
const requests = () => written("requests.html", ["report", incident("flask")]);
const site = () => written("site.html", ["report", production("tiers-idle-transaction-postgres")]);
const metrics = () => written("metrics.html", ["report", data("versions/1/metrics.folded")]);
const diff = () =>
	written("diff.html", [
		"diff",
		...["before", "after"].map((side) => data(`captures/postgres-${side}.folded`)),
	]);

test("a finding zooms the graph to itself, which can be redrawn as an icicle or reversed", () =>
	inBrowser(report(), async (page) => {
		const whole = (await frameNamed(page, "all stalls")).width;
		await page
			.locator(".answer", { hasText: "for a lock in record_sale" })
			.locator("button")
			.click();
		assertNear((await frameNamed(page, "record_sale")).width, whole, 0.1);
		assert.ok(
			(await frameNamed(page, "pthread_mutex_lock")).y <
				(await frameNamed(page, "record_sale")).y,
		);
		await press(page, "Icicle");
		assert.ok(
			(await frameNamed(page, "pthread_mutex_lock")).y >
				(await frameNamed(page, "record_sale")).y,
		);
		await press(page, "Reversed");
		await press(page, "All frames");
		assert.equal(
			(await frameNamed(page, "all stalls")).y - (await frameNamed(page, "__schedule")).y,
			16,
		);
	}));

test("the function table sorts, and opens to callers and callees", () =>
	inBrowser(report(), async (page) => {
		await page.locator("summary", { hasText: /^Functions$/ }).click();
		const table = page.getByRole("group", { name: "Functions" });
		await table.getByRole("button", { name: "Idle" }).click();
		const idle = await table
			.locator("td:last-child")
			.evaluateAll((cells) => cells.map((cell) => Number(cell.dataset.value)));
		assert.deepEqual(
			idle,
			[...idle].sort((a, b) => b - a),
		);
		await table.locator("summary", { hasText: "record_sale" }).click();
		assert.match(
			await table.locator("details[open] p").innerText(),
			/Callers: checkout.*Callees: .*sync_log/,
		);
		assert.ok(await page.locator(".histogram").count());
	}));

test("the download is the recording", () =>
	inBrowser(report(), async (page) => {
		const [download] = await Promise.all([
			page.waitForEvent("download"),
			press(page, "Download"),
		]);
		assert.equal(
			run(["render", "--strict", "--format", "recording", await download.path()]).stdout,
			fs.readFileSync(RECORDING, "utf8"),
		);
	}));

test("in a diff, before and after zoom together", () =>
	inBrowser(diff(), async (page) => {
		assert.match(await textOf(page, ".answer span:last-child"), /^Removed: .*XLogFlush/);
		await rectOf(page, "PostgresMain").click();
		const [before, after] = await Promise.all(
			[1, 2].map((side) =>
				framesOn(page, `.pair:nth-of-type(2) > :nth-child(${side}) .canvas`),
			),
		);
		const width = (frames, name) =>
			frames.find((frame) => frame.tooltip.startsWith(`${name} (`))?.width;
		assertNear(width(before, "PostgresMain"), width(before, "all stalls"), 0.1);
		assert.ok(width(after, "PostgresMain") < width(before, "PostgresMain") / 2);
		assert.ok(width(before, "XLogFlush") && !width(after, "XLogFlush"));
	}));

for (const [name, make] of Object.entries({ report, diff, metrics, requests, site })) {
	test(`axe-core finds no serious fault in the ${name}, light or dark, wide or narrow`, () =>
		inBrowser(make(), async (page) => {
			await page.evaluate(axe.source);
			// What is folded away would not be looked at. The tables' rows are many, and alike.
			await page.evaluate(() => {
				for (const details of document.querySelectorAll("details:not(th > *)"))
					details.open = true;
			});
			for (const [colorScheme, width] of [
				["light", 1280],
				["dark", 390],
			]) {
				await page.setViewportSize({ width, height: 1000 });
				await page.emulateMedia({ colorScheme });
				const { violations } = await page.evaluate("axe.run()");
				assert.deepEqual(
					violations
						.filter(({ impact }) => /serious|critical/.test(impact))
						.map(({ id, nodes }) => [id, nodes[0].html]),
					[],
				);
			}
		}));
}

for (const [name, make] of Object.entries({ report, diff, metrics })) {
	test(`the ${name} fits a phone, prints, and needs no script`, async () => {
		await inBrowser(
			make(),
			async (page) => {
				assert.ok(
					await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
				);
				assert.match(
					await printed(page),
					/all stalls[^]*Time by reason[^]*disk[^]*Made by offcpu-flame/,
				);
			},
			{ viewport: { width: 375, height: 700 } },
		);
		await inBrowser(
			make(),
			async (page) => {
				assert.ok(
					(await page.locator(".answer").count()) &&
						(await frameNamed(page, "all stalls")),
				);
				assert.equal(await page.locator("button, input").count(), 0);
			},
			{ javaScriptEnabled: false },
		);
	});
}

test("a name that is markup stays text, in pages and in pictures", async () => {
	const name = `</script><img onerror=alert(1) src=x>]]><!--"'{{title}}`;
	for (const file of ["hostile.html", "hostile.svg"]) {
		await inBrowser(
			written(
				file,
				[
					"report",
					"--title",
					name,
					"--subtitle",
					name,
					"--countname",
					name,
					"--fonttype",
					name,
				],
				`${name};${name};fsync 9\n`,
			),
			async (page) => {
				assert.equal(await textOf(page, "h1"), name);
				await page.locator(".canvas rect").last().click();
				assert.ok((await textOf(page, ".crumbs")).includes(name));
				assert.equal(await page.locator("img").count(), 0);
			},
		);
	}
});
