// A reader's whole way through the report of a site, and through a diff, in Chromium and in Firefox.
import assert from "node:assert/strict";

import { assertNear, findingsOf, scratch } from "../support/product.js";
import { inEachBrowser } from "./both.js";
import {
	frameNamed,
	framesOn,
	goBack,
	isInSight,
	press,
	rectOf,
	search,
	textOf,
	tooltipOf,
	written,
} from "./browser.js";
import { MS, production, recording, repeated, SECOND } from "./recordings.js";

const SITE = production("tiers-idle-transaction-postgres");
const scrolled = (page) => page.evaluate(() => scrollY);

async function followRequestToHolder(page) {
	assert.match(await textOf(page, ".facts"), /2027-01-01 00:26:38 to 00:26:42 UTC/);
	const tiers = [
		"gunicorn",
		"pgbouncer",
		"postgres",
		"its holder: postgres",
		"its client: python3",
	];
	const heights = [];
	for (const name of tiers) {
		const widest = (await framesOn(page, ".panel:first-child"))
			.filter(({ tooltip }) => tooltip.startsWith(`${name} (`))
			.sort((a, b) => b.width - a.width)[0];
		heights.push(widest.y);
	}
	assert.deepEqual(
		heights,
		[...heights].sort((a, b) => b - a),
		"each process stands on the one that waits for it",
	);
	assert.equal(
		await textOf(page, ".map"),
		"84.0 msgunicornport 1808283.2 mspgbouncerport 643283.1 mspostgresport 5432",
	);
}

async function showFindingAlone(page) {
	const [{ accounted_ns, queue_ns }] = findingsOf(SITE).findings;
	const milliseconds = ((accounted_ns + queue_ns) / 167 / 1e6).toFixed(1);
	await press(page, "Show in graph");
	assert.match(await textOf(page, ".heading"), new RegExp(`finding 1 alone: ${milliseconds} ms`));
	assert.equal(await frameNamed(page, "all idle time"), undefined);
	await page.reload();
	assert.match(await textOf(page, ".heading"), /finding 1 alone/);
	await goBack(page);
	assert.equal(await tooltipOf(page, "gunicorn"), "gunicorn (84.0 ms, 100.00%)");
}

async function stepToFoldedMatch(page) {
	assert.equal(await frameNamed(page, "PortalRun"), undefined);
	await search(page, "PortalRun");
	await press(page, "Next");
	assert.match(await textOf(page, ".status"), /^Function: PortalRun /);
	assert.ok(await isInSight(page, "PortalRun"));
	await page.reload();
	assert.match(await textOf(page, ".status"), /^Function: PortalRun /, "it is in the address");

	await search(page, "dispatch_request");
	await press(page, "Next");
	assert.match(await textOf(page, ".status"), /^Function: Flask.\w*dispatch_request /);
	await goBack(page);
	await goBack(page);
	assert.equal(await page.locator("input[type=search]").inputValue(), "PortalRun");
}

async function readOnAndComeBack(page) {
	await page.evaluate(() => scrollTo(0, 0));
	await page.locator(".contents a", { hasText: "Requests" }).click();
	assert.ok((await scrolled(page)) > 300);
	assert.match(
		await textOf(page, '[aria-label="Time by handler"] tbody tr'),
		/^reserve_stock .*82.8 ms99%/,
	);

	const waterfall = page.locator(".waterfall").nth(2);
	await waterfall.locator("summary").first().click();
	await waterfall.locator("summary.span").first().click();
	assert.ok(await waterfall.locator(".stack").first().isVisible());
	assert.match(
		await waterfall.locator(".stack").first().innerText(),
		/dispatch_request.*\nreserve_stock \(app.py\)\npoll$/,
	);

	await page.evaluate(() => history.back());
	await page.waitForFunction(() => scrollY < 100);
	assert.match(page.url(), /site.html/);
}

inEachBrowser(
	"a site's report leads from its answer through each process to the slowest request, and back",
	() => written("site.html", ["report", SITE]),
	async (page) => {
		await followRequestToHolder(page);
		await showFindingAlone(page);
		await stepToFoldedMatch(page);
		await readOnAndComeBack(page);
	},
);

function diffWithNewAndRemoved(file) {
	const stack = (name, ms) => ({
		frames: `app;serve;${name};pthread_mutex_lock;do_syscall_64_[k];futex_wait_[k];schedule_[k]`,
		reason: "lock",
		tid: 11,
		waits: repeated(100, 100 * MS, 0, ms * MS),
	});
	const sides = [
		[stack("old_cache", 40), stack("render", 10)],
		[
			stack("render", 10),
			{
				...stack("audit", 50),
				frames: "app;serve;audit;fsync;do_syscall_64_[k];io_schedule_[k];schedule_[k]",
				reason: "disk",
			},
		],
	].map((stacks, side) => scratch(`side-${side}.folded`, recording(10 * SECOND, stacks)));
	return written(file, ["diff", ...sides, "--stall-pattern=."]);
}

for (const file of ["changes.html", "changes.svg"]) {
	inEachBrowser(
		`${file}: a large new and a large removed stack each have their width, colour, number and zoom`,
		() => diffWithNewAndRemoved(file),
		async (page) => {
			const legend = await page.evaluate(() =>
				Object.fromEntries(
					[...document.querySelectorAll(".legend > span")].map((key) => [
						key.textContent,
						key.firstChild.style.backgroundColor,
					]),
				),
			);
			const asRgb = (hex) =>
				`rgb(${hex
					.match(/\w\w/g)
					.map((byte) => parseInt(byte, 16))
					.join(", ")})`;
			const whole = (await frameNamed(page, "all")).width;
			for (const [name, key, share] of [
				["audit", "new", 0.5],
				["old_cache", "removed", 0.4],
			]) {
				const { label, fill, width } = await frameNamed(page, name);
				assert.equal(label, `${name} (${key})`);
				assert.equal(asRgb(fill), legend[key]);
				assertNear(width / whole, share, 0.002, name);
			}

			await rectOf(page, "old_cache").click();
			// Firefox counts the outline of the frame under the pointer.
			await page.mouse.move(0, 0);
			assertNear((await frameNamed(page, "old_cache")).width, whole, 0.5);
			assert.match(await textOf(page, ".status"), /removed, was 400 ms\/s/);
			await goBack(page);
			await page.locator(".answer button").first().click();
			assert.equal(await frameNamed(page, "old_cache"), undefined);
			assert.match(await tooltipOf(page, "audit"), /^audit \(500 ms\/s, 83.33%; new/);
		},
	);
}
