// What a reader sees: the figures that a page gives, and whether they can be read.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import { asFolded, BINARY, data, scratch, succeed } from "../support/product.js";
import {
	frameNamed,
	framesOn,
	inBrowser,
	isInSight,
	press,
	printed,
	rectOf,
	search,
	textOf,
	tooltipOf,
	written,
} from "./browser.js";
import {
	incident,
	LOCK_STACK,
	MS,
	recording,
	repeated,
	SECOND,
	service,
	SERVICE_FLAGS,
	IDLE_STACK,
} from "./recordings.js";

const report = (...flags) => written("service.html", ["report", ...service(), ...flags]);

/** Half as long as the service's recording, with a third of its wait for the lock in each second. */
function diff(file) {
	const after = recording(5 * SECOND, [
		{ frames: LOCK_STACK, reason: "lock", tid: 11, waits: repeated(5, SECOND, 0, 200 * MS) },
	]);
	return written(file, ["diff", ...service(), scratch("after.folded", after)]);
}

async function clickLane(page, tid, seconds) {
	const lane = page.locator(`.lane[data-tid="${tid}"]`);
	await lane.scrollIntoViewIfNeeded();
	const { x, y, width, height } = await lane.boundingBox();
	await page.mouse.click(x + (width * seconds) / 10, y + height / 2);
}

function luminance(color) {
	const channels =
		color[0] === "#"
			? color.match(/\w\w/g).map((hex) => parseInt(hex, 16))
			: color.match(/\d+/g);
	const [red, green, blue] = channels.map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
	return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

const styleOf = (page, selector, property) =>
	page.evaluate(
		([wanted, name]) => getComputedStyle(document.querySelector(wanted))[name],
		[selector, property],
	);

test("a search tells the waiter from the waker and takes a pasted name; Reversed keeps their roles", () =>
	inBrowser(report(), async (page) => {
		assert.match(
			await search(page, "save"),
			/^Matched: 30.00% of all stalls, 0.00% of all idle time · as the waker: 60.00% of all stalls/,
		);
		assert.match(await search(page, "[interrupt]"), /as the waker: 30.00% of all stalls/);
		assert.equal(await search(page, "[timer]"), "No match");
		await page.keyboard.press("Escape");

		const colors = () =>
			Promise.all(
				["reserve", "worker-2"].map(async (name) => (await frameNamed(page, name)).fill),
			);
		const before = await colors();
		await press(page, "Reversed");
		assert.deepEqual(await colors(), before);
		assert.equal(
			(await frameNamed(page, "all stalls")).y - (await frameNamed(page, "io_schedule")).y,
			16,
		);
	}));

test("a search for a Java signature gives that frame's share, of --total as in its tooltip", () => {
	const name = "Cart.add(Ljava/lang/String[)V";
	const input = `app;${name} 25\napp;other 75\n`;
	return inBrowser(written("total.svg", ["render", "--total=400"], input), async (page) => {
		assert.equal(await search(page, name), "Matched: 6.25% of all");
		assert.equal(await tooltipOf(page, name), `${name} (25 samples, 6.25%)`);
	});
});

test("a click on a stall, or on a wait for a CPU, names it; the print shows the same", () =>
	inBrowser(report(), async (page) => {
		await clickLane(page, 13, 4.85);
		assert.match(
			await textOf(page, ".range-status"),
			/^Thread worker-3 \(13\) stalled for 100 ms at 4.8 s: woken, waiting for a CPU/,
		);
		assert.equal(await tooltipOf(page, "all stalls"), "all stalls (100 ms, 100.00%)");

		await clickLane(page, 12, 2.1);
		assert.match(
			await textOf(page, ".range-status"),
			/^Thread worker-2 \(12\) stalled for 300 ms at 2 s: disk/,
		);
		assert.match(await textOf(page, ".stall-stack"), /checkout → save → fsync/);
		assert.equal(await frameNamed(page, "reserve"), undefined);

		const graph = /Only thread 12, from 2 s to 2.3 s[^]*?Timeline/.exec(await printed(page))[0];
		assert.match(graph, /Stalls: 300 ms[^]*fsync/);
		assert.doesNotMatch(graph, /reserve/);
	}));

test("a range has the command's total under --idle hide, and says that time on the CPU is in none", async () => {
	await inBrowser(`${report("--idle=hide")}#from=1&to=3`, async (page) => {
		const command = [
			"report",
			...service(),
			"--idle=hide",
			"--from=1",
			"--to=3",
			"--format=svg",
		];
		assert.match(succeed(BINARY, command).stdout, /<title>all \(2.00 s, 100.00%\)/);
		assert.equal(await tooltipOf(page, "all"), "all (2.00 s, 100.00%)");
	});
	const wall = scratch("running.folded", "worker-1;compute;[on CPU] 500000\n");
	await inBrowser(`${report(wall)}#from=1&to=3`, async (page) =>
		assert.match(
			await textOf(page, ".range-status"),
			/would. Time on the CPU is sampled without times/,
		),
	);
});

test("past --max-size a range still has every stall, and the page says what it lacks", () => {
	const long = recording(100 * SECOND, [
		{ frames: LOCK_STACK, reason: "lock", tid: 11, waits: repeated(5000, 20 * MS, 0, MS) },
		{
			frames: IDLE_STACK,
			reason: "condition",
			tid: 13,
			waits: repeated(16000, 6 * MS, 0, 5 * MS),
		},
	]);
	const url = written("long.html", [
		"report",
		scratch("long.folded", long),
		...SERVICE_FLAGS,
		"--max-size=300k",
	]);
	assert.ok(fs.statSync(new URL(url)).size > 225000, "it uses its room");
	return inBrowser(`${url}#from=60&to=70`, async (page) => {
		assert.equal(await tooltipOf(page, "all stalls"), "all stalls (500 ms, 100.00%)");
		assert.match(
			await textOf(page, ".range-status"),
			/no times on this page: [\d.]+ s of idle time in/,
		);
		assert.match(
			await textOf(page, "#trust"),
			/a range chosen on this page leaves out [\d,]+ waits/,
		);
	});
});

test("a diff prints with Before and After, and its downloads compare as the page does", () =>
	inBrowser(diff("diff.html"), async (page) => {
		assert.match(await printed(page), /all stalls[^]*Before +After[^]*all stalls +all stalls/);
		const files = [];
		for (const side of ["before", "after"]) {
			const [download] = await Promise.all([
				page.waitForEvent("download"),
				press(page, `Download ${side}`),
			]);
			files.push(await download.path());
		}
		// The 100 ms for a CPU are reported apart.
		const change = /900 ms\/s to 200 ms\/s \(-78%\)/;
		assert.match(await textOf(page, ".headline"), change);
		assert.match(
			succeed(BINARY, ["diff", ...files, ...SERVICE_FLAGS, "--format=md"]).stdout,
			change,
		);
	}));

test("on a phone: the status keeps its figures, matches are in sight, and so are lanes' labels and changes", async () => {
	const phone = { viewport: { width: 400, height: 600 } };
	const fits = (page, selector) =>
		page
			.locator(selector)
			.first()
			.evaluate((element) => {
				const [box, holder] = [element, element.closest(".status, .table")].map((each) =>
					each.getBoundingClientRect(),
				);
				return (
					box.right <= holder.right + 1 &&
					box.bottom <= holder.bottom + 1 &&
					element.scrollWidth <= element.clientWidth + 1
				);
			});
	await inBrowser(
		report(),
		async (page) => {
			await search(page, "all|fsync");
			await page.evaluate(() => scrollBy(0, 800));
			await page.keyboard.press("Enter");
			const [name] = /(?<=Function: )\S+/.exec(await textOf(page, ".status"));
			assert.ok(await isInSight(page, name));
			assert.ok((await page.locator(".lanes text").first().boundingBox()).height >= 10);
		},
		phone,
	);
	await inBrowser(
		diff("diff.html"),
		async (page) => {
			await rectOf(page, "std::layer0").hover();
			assert.match(await textOf(page, ".status span + span"), /was 900 ms\/s/);
			assert.ok(await fits(page, ".status span + span"));
			await page.locator("summary", { hasText: "Time by reason" }).click();
			assert.ok(await fits(page, '[aria-label="Time by reason"] thead th:nth-child(4)'));
		},
		phone,
	);
});

test("the dark theme is kept, its labels have a contrast of 4.5, and idle lines are fainter than stalls", () =>
	inBrowser(
		written("timed.html", ["report", data("versions/1/timeline.folded"), "--frames=all"]),
		async (page) => {
			await page.keyboard.press("t");
			await page.reload();
			assert.equal(await styleOf(page, "body", "backgroundColor"), "rgb(23, 25, 28)");
			await rectOf(page, "__schedule").dispatchEvent("click");
			assert.equal(await styleOf(page, ".ancestors rect", "fillOpacity"), "1");
			for (const { fill, tooltip } of await framesOn(page))
				assert.ok((luminance(fill) + 0.05) / 0.05 >= 4.5, tooltip);
			assert.ok((await styleOf(page, '.lanes [stroke-width="3"]', "opacity")) < 0.5);
			assert.equal(await styleOf(page, '.lanes [stroke-width="14"]', "opacity"), "1");
		},
	));

test("a finding about goroutines zooms to their stack, which the download leaves out of the threads'", () =>
	inBrowser(written("go.html", ["report", incident("parked")]), async (page) => {
		await press(page, "Show in graph");
		assert.match(await textOf(page, ".crumbs"), /^shop.*waiting for a lock.*main.updateCart$/);
		assert.ok(await isInSight(page, "main.updateCart"));
		const [download] = await Promise.all([
			page.waitForEvent("download"),
			press(page, "Download"),
		]);
		assert.equal(asFolded(await download.path()), asFolded(incident("parked")));
	}));

test("a change in suspended tasks zooms to their stack", () => {
	const sides = ["fixed", "again"].map((name) => data(`tasks/pool-${name}.folded.gz`));
	return inBrowser(written("tasks.html", ["diff", ...sides]), async (page) => {
		await press(page, "Show in graph");
		assert.match(await textOf(page, ".crumbs"), /^python3waiting for a pool.*list_products/);
		assert.match(await tooltipOf(page, "Queue.get (asyncio/queues.py)"), /\bnew\b/i);
	});
});

test("a picture with its own background keeps dark text", () =>
	inBrowser(
		written("io.svg", ["render", "--colors=io"], "app;a 1\n"),
		async (page) => {
			await page.keyboard.press("t");
			assert.ok(luminance(await styleOf(page, "h1", "color")) < 0.05);
		},
		{ colorScheme: "dark" },
	));
