import assert from "node:assert/strict";
import test from "node:test";

import axe from "axe-core";

import { changingLoad, folderOf, withLockWait } from "../cli/intervals.js";
import { inBrowser, written } from "./browser.js";

const hour = () =>
	written("hour.html", [
		"report",
		folderOf("2026-12-25T14:00:00Z", 60, (i) =>
			i === 47 ? withLockWait(changingLoad(i)) : changingLoad(i),
		),
	]);

test("the table of intervals opens at the one that stands out, and sorts by figures or words", () =>
	inBrowser(hour(), async (page) => {
		const table = page.locator("#intervals .table");
		const [box, row] = [
			await table.boundingBox(),
			await table.locator("tr.stands-out").boundingBox(),
		];
		assert.ok(row.y > box.y && row.y + row.height < box.y + box.height);
		for (const column of ["Slowest", "Main stall"]) {
			await table.locator("button", { hasText: "From" }).click();
			await table.locator("button", { hasText: column }).click();
			const times = await table.locator("tbody th").allTextContents();
			assert.equal(times.at(column === "Slowest" ? 0 : -1), "14:47:00");
		}
	}));

test("the intervals are accessible in both themes, and fit a narrow window", async () => {
	const url = hour();
	for (const colorScheme of ["light", "dark"])
		await inBrowser(
			url,
			async (page) => {
				await page.evaluate(axe.source);
				const { violations } = await page.evaluate(() =>
					window.axe.run("header, #intervals"),
				);
				assert.deepEqual(
					violations.map(({ id }) => id),
					[],
				);
				assert.ok(
					await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
				);
			},
			{ colorScheme, viewport: { width: 380, height: 800 } },
		);
});
