// Moving about in a page, with real clicks and keys. The main paths run in Firefox too.
import assert from "node:assert/strict";
import test from "node:test";

import { assertNear, scratch } from "../support/product.js";
import { inEachBrowser } from "./both.js";
import {
	frameNamed,
	framesOn,
	goBack,
	inBrowser,
	isInSight,
	press,
	rectOf,
	search,
	textOf,
	tooltipOf,
	written,
} from "./browser.js";
import { service } from "./recordings.js";

const report = () => written("service.html", ["report", ...service()]);
const picture = () => written("service.svg", ["render", ...service()]);
const chain = (name, count) => Array.from({ length: count }, (_, i) => name + i).join(";");
const tall = (file) =>
	written(file, [
		"report",
		scratch("tall.folded", `app;short;leaf 5\napp;${chain("deep", 90)} 5\n`),
	]);

const crumbs = (page) =>
	page.evaluate(() =>
		[...document.querySelectorAll(".crumbs button")].map((each) => each.textContent),
	);

async function unfoldZoomSearchAndGoBack(page) {
	assert.ok(await isInSight(page, "reserve"));
	assert.equal(await frameNamed(page, "std::layer7"), undefined);
	assert.match(await search(page, "layer7"), /^Matched: 90.00% of all stalls/);
	const covers = await page.evaluate(() =>
		[...document.querySelectorAll('rect[fill="#f9b5f9"]')].map(
			(rect) => rect.parentNode.firstChild.textContent,
		),
	);
	assert.match(covers.join(), /^std::layer0 \([^,]*,[^,]*$/);

	await rectOf(page, "std::layer0").click();
	assert.equal((await frameNamed(page, "std::layer7")).fill, "#f26bf2");
	await rectOf(page, "save").click();
	assert.equal(await frameNamed(page, "reserve"), undefined);
	await press(page, "All frames");
	assert.equal((await crumbs(page)).at(-1), "save");
	assert.ok(await frameNamed(page, "do_syscall_64"));

	const shown = async () => (await framesOn(page)).map(({ tooltip, fill }) => tooltip + fill);
	const before = await shown();
	await page.reload();
	assert.deepEqual(await shown(), before);
	assert.ok(await isInSight(page, "save"));

	await goBack(page);
	assert.equal(await frameNamed(page, "do_syscall_64"), undefined);
	await goBack(page);
	assert.ok((await frameNamed(page, "reserve")) && (await frameNamed(page, "std::layer7")));
	await goBack(page);
	assert.equal(await frameNamed(page, "std::layer7"), undefined);
	await goBack(page);
	assert.equal(await textOf(page, ".matched"), "", "six letters are one step");
}

async function chooseRangeAndReload(page) {
	const [from, to] = ["From", "To"].map((end) => page.getByLabel(`${end}, in seconds`));
	const values = async () => [await from.inputValue(), await to.inputValue()];
	await from.click();
	await page.keyboard.type("1");
	await to.click();
	await page.keyboard.type("25");
	await page.keyboard.press("Backspace");
	await page.keyboard.press("Tab");
	assert.deepEqual(await values(), ["1", "2"]);
	assert.equal(await tooltipOf(page, "reserve"), "reserve (600 ms, 60.00%)");

	await page.reload();
	assert.deepEqual(await values(), ["1", "2"]);
	assert.equal(await tooltipOf(page, "reserve"), "reserve (600 ms, 60.00%)");

	await from.fill("50");
	await to.fill("100");
	await page.keyboard.press("Enter");
	assert.match(await textOf(page, ".range-status"), /^From is past the end .* 10.0 s long/);
	assert.deepEqual(await values(), ["50", "100"]);
	assert.equal(await tooltipOf(page, "reserve"), "reserve (600 ms, 60.00%)");

	await press(page, "Whole recording");
	assert.deepEqual(await values(), ["", ""]);
	assert.equal(await tooltipOf(page, "reserve"), "reserve (6.00 s, 60.00%)");
}

inEachBrowser(
	"a picture unfolds, zooms and searches; a reload keeps it, and Back undoes each step",
	picture,
	unfoldZoomSearchAndGoBack,
);
inEachBrowser(
	"a report's From and To are ordinary fields, and a reload keeps the range",
	report,
	chooseRangeAndReload,
);

test("a report opens on the answer and the graph; its links scroll, and leave the view alone", () =>
	inBrowser(
		report(),
		async (page) => {
			assert.match(await textOf(page, ".answer"), /for a lock in reserve/);
			assert.ok((await isInSight(page, "reserve")) && (await isInSight(page, "all stalls")));
			await page.locator(".findings button").first().click();
			assert.ok((await isInSight(page, "reserve")) && (await isInSight(page, "futex_wait")));

			const address = page.url();
			await page.getByRole("link", { name: "Reference" }).click();
			const heading = await page.getByRole("heading", { name: "Reference" }).boundingBox();
			assert.ok(heading.y >= 0 && heading.y < 700);
			assert.equal(page.url(), address);
		},
		{ viewport: { width: 1280, height: 720 } },
	));

test("idle time is a strip that opens on a click, and a link into it shows the same", () =>
	inBrowser(
		picture(),
		async (page) => {
			const idleFrames = async () => (await framesOn(page, ".panel + .panel")).length;
			assert.equal(await idleFrames(), 2);
			await rectOf(page, "all idle time").click();
			assert.equal(await idleFrames(), 6);
			await page.locator(".panel + .panel .frames rect").nth(3).click();

			const link = page.url();
			await page.goto("about:blank");
			await page.goto(link);
			assert.deepEqual(await crumbs(page), [
				"all idle time",
				"worker-*",
				"serve",
				"next_job",
			]);
			assert.ok(
				await page.evaluate(
					() =>
						document.querySelector(".selected").getBoundingClientRect().bottom <=
						innerHeight,
				),
			);
		},
		{ viewport: { width: 1280, height: 450 } },
	));

for (const file of ["tall.svg", "tall.html"]) {
	test(`${file}: a link to a zoom is in sight, and typing a search does not move the page`, () =>
		inBrowser(
			`${tall(file)}#z=app&z=short`,
			async (page) => {
				assert.ok((await isInSight(page, "short")) && (await isInSight(page, "leaf")));
				const { y } = await frameNamed(page, "leaf");
				await page.keyboard.press("/");
				await page.keyboard.type("leaf");
				assertNear((await frameNamed(page, "leaf")).y, y, 0.5);
			},
			{ viewport: { width: 1280, height: 600 } },
		));
}

test("deep breadcrumbs mark what they skip; arrows and Copy stack go on from a breadcrumb or a reset", () =>
	inBrowser(
		tall("tall.svg"),
		async (page) => {
			await rectOf(page, "deep40").click();
			assert.deepEqual((await crumbs(page)).slice(0, 3), ["all", "… 30 more", "deep29"]);
			await press(page, "deep35");
			assert.match(await textOf(page, ".status"), /^Function: deep35 /);
			await page.keyboard.press("ArrowUp");
			await page.keyboard.press("c");
			assert.equal(
				await page.evaluate(() => navigator.clipboard.readText()),
				`app;${chain("deep", 37)}`,
			);

			await press(page, "Reset zoom");
			assert.match(await textOf(page, ".status"), /^Point at a frame/);
			await page.keyboard.press("ArrowUp");
			await page.keyboard.press("ArrowUp");
			assert.match(await textOf(page, ".status"), /^Function: app /);
			assert.ok(await isInSight(page, "app"));
		},
		{ permissions: ["clipboard-read", "clipboard-write"] },
	));

test("Next stays within the zoom, and takes the widest of any number of matches first", () => {
	const thin = Array.from({ length: 12000 }, (_, i) => `app;many;c${i};wait 1\n`).join("");
	const input = `${thin}app;many;b;wait 900\napp;other;wait 5000\napp;other;x;wait 2000\n`;
	return inBrowser(written("many.svg", ["render"], input), async (page) => {
		await rectOf(page, "many").click();
		await search(page, "wait");
		await press(page, "Next");
		assert.match(await textOf(page, ".status"), /wait \(900 samples/);
		assert.match(await textOf(page, ".matched"), /· 1\/12001$/);
		for (const step of ["Next", "Previous"]) await press(page, step);
		assert.deepEqual(await crumbs(page), ["all", "app", "many"]);
	});
});
