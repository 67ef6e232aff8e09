import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import { largeFolded } from "../support/inputs.js";
import { assertNear, BINARY, data, scratch, succeed } from "../support/product.js";
import {
	frameNamed,
	framesOn,
	inBrowser,
	press,
	rectOf,
	search,
	textOf,
	written,
} from "./browser.js";
import { incident, production } from "./recordings.js";

const [POSTGRES, FIXED] = ["before", "after"].map((side) =>
	data(`captures/postgres-${side}.folded`),
);
const picture = (file, ...flags) => written("picture.svg", ["render", file, ...flags]);
const ofCase = (name) => picture(data(`cases/${name}.folded`));

const withoutScroll = (frame, _, frames) => ({ ...frame, y: frame.y - frames[0].y });

test("hover, zoom, breadcrumbs, search and reset; a reload keeps the view", () =>
	inBrowser(picture(POSTGRES), async (page) => {
		const whole = (await frameNamed(page, "all stalls")).width;
		await rectOf(page, "fdatasync").hover();
		assert.match(
			await textOf(page, ".status"),
			/^Function: fdatasync \(181 ms, [\d.]+%\) · disk/,
		);
		await rectOf(page, "XLogFlush").click();
		assertNear((await frameNamed(page, "XLogFlush")).width, whole, 0.1);
		assert.match(
			await search(page, "^fdatasync$"),
			/^Matched: 81.\d+% of XLogFlush, 64.\d+% of all stalls/,
		);

		const before = await framesOn(page);
		await page.reload();
		assert.deepEqual((await framesOn(page)).map(withoutScroll), before.map(withoutScroll));
		assert.equal((await frameNamed(page, "fdatasync")).fill, "#f26bf2");

		await press(page, "PostgresMain");
		assert.ok((await frameNamed(page, "XLogFlush")).width < whole * 0.9);
		await press(page, "Reset zoom");
		assert.match(await textOf(page, ".matched"), /of all stalls, 0.00% of all idle time/);
	}));

test("the keyboard moves, zooms, toggles case and copies", () =>
	inBrowser(
		written("keys.svg", ["render"], "app;Big;leaf 6\napp;small 3\n"),
		async (page) => {
			for (const key of ["ArrowUp", "ArrowUp", "ArrowUp", "ArrowRight", "Enter"])
				await page.keyboard.press(key);
			assert.equal(await frameNamed(page, "Big"), undefined);
			await page.keyboard.press("c");
			assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "app;small");
			await page.keyboard.press("Escape");
			assert.equal(await search(page, "big"), "No match");
			assert.ok(await page.locator("button", { hasText: "Next" }).isDisabled());
			await page.keyboard.press("Control+i");
			assert.equal(await textOf(page, ".matched"), "Matched: 66.67% of all");
			await page.keyboard.type("(");
			assert.equal(await textOf(page, ".matched"), "Not a regular expression");
		},
		{ permissions: ["clipboard-read", "clipboard-write"] },
	));

test("frames too thin to draw count in a search, and next and previous reach them", () =>
	inBrowser(ofCase("thin"), async (page) => {
		assert.equal(await frameNamed(page, "lock_wait"), undefined);
		assert.equal(await search(page, "lock_wait"), "Matched: 20.00% of all");
		await press(page, "Next");
		assert.equal((await frameNamed(page, "lock_wait")).tooltip, "lock_wait (5 samples, 0.00%)");
		assert.match(await textOf(page, ".matched"), /100.00% of c1, 20.00% of all · 1\/5000/);
		await press(page, "Previous");
		assert.match(await textOf(page, ".matched"), /5000\/5000/);
	}));

test("the script draws what the still picture shows", async () => {
	const recording = data("versions/1/recording.folded");
	for (const args of [
		["render", recording],
		["render", recording, "--frames=all"],
		["render", data("versions/1/timeline.folded"), "--reverse"],
		["render", incident("parked")],
		["render", recording, "--reverse", "--inverted", "--per-thread"],
		["render", data("captures/offcputime-go.txt"), "--flamechart", "--color=io", "--factor=3"],
		["render", data("cases/huge.folded")],
		["render", data("cases/frac.folded"), "--total=2"],
		["render", data("cases/markup.folded")],
		["diff", POSTGRES, FIXED],
		["render", production("tiers-idle-transaction-postgres")],
		["diff", ...["fixed", "again"].map((name) => data(`tasks/pool-${name}.folded.gz`))],
	]) {
		const url = written("same.svg", [...args, "--width=1200", "--minwidth=1"]);
		const seen = [];
		for (const javaScriptEnabled of [false, true]) {
			await inBrowser(
				url,
				async (page) =>
					seen.push(
						(await framesOn(page))
							.map((frame) => [frame.tooltip, frame.label, frame.fill].join())
							.sort(),
					),
				{ javaScriptEnabled },
			);
		}
		assert.ok(seen[0].length >= 3);
		assert.deepEqual(seen[1], seen[0], args.join(" "));
	}
});

test("without script the picture is complete, has no controls, and keeps labels in their frames", async () => {
	for (const file of [POSTGRES, data("cases/cjk.folded")]) {
		await inBrowser(
			picture(file),
			async (page) => {
				for (const frame of await framesOn(page))
					assert.ok(frame.overflow <= 0, frame.tooltip);
				const prose = await page.evaluate(() =>
					[...document.querySelectorAll(".still > text")].map((text) => [
						text.textContent,
						text.getBBox().x + text.getBBox().width,
					]),
				);
				for (const [text, right] of prose)
					assert.ok(right <= 1200 && !/search|reset/i.test(text), text);
				assert.equal(await page.locator("button, input").count(), 0);
			},
			{ javaScriptEnabled: false },
		);
	}
});

test("SVG, PNG and PDF look alike, and the PDF's text can be selected", async () => {
	succeed(BINARY, [
		"render",
		POSTGRES,
		"-o",
		scratch("alike.png"),
		"-o",
		scratch("alike.pdf"),
		"-o",
		scratch("alike.svg"),
	]);
	succeed("pdftoppm", [
		"-r",
		72,
		"-png",
		"-singlefile",
		scratch("alike.pdf"),
		scratch("from-pdf"),
	]);
	assert.match(
		succeed("pdftotext", [scratch("alike.pdf"), "-"]).stdout,
		/ in XLogFlush → fdatasync/,
	);
	const sources = [
		["alike.svg", "svg+xml"],
		["alike.png", "png"],
		["from-pdf.png", "png"],
	].map(
		([name, type]) => `data:image/${type};base64,${fs.readFileSync(scratch(name), "base64")}`,
	);
	await inBrowser("about:blank", async (page) => {
		const differences = await page.evaluate(async (addresses) => {
			const pictures = [];
			for (const address of addresses) {
				const image = Object.assign(new Image(), { src: address });
				await image.decode();
				const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
				canvas.filter = "blur(3px)";
				canvas.drawImage(image, 0, 0);
				pictures.push(canvas.getImageData(0, 0, image.width, image.height).data);
			}
			return pictures.map(
				(pixels) =>
					pixels.reduce((sum, value, i) => sum + Math.abs(value - pictures[0][i]), 0) /
					pixels.length,
			);
		}, sources);
		assert.ok(
			differences.every((difference) => difference < 4),
			String(differences),
		);
	});
});

test("it follows the window's width and the reader's theme", () =>
	inBrowser(picture(POSTGRES), async (page) => {
		const background = () =>
			page.evaluate(
				() => getComputedStyle(document.querySelector(".picture")).backgroundColor,
			);
		for (const width of [380, 1900]) {
			await page.setViewportSize({ width, height: 900 });
			await page.waitForFunction(
				(wanted) => Math.abs(document.querySelector(".canvas").clientWidth - wanted) < 40,
				width,
			);
			for (const frame of await framesOn(page))
				assert.ok(frame.overflow <= 0 && frame.x + frame.width <= width, frame.tooltip);
		}
		await page.emulateMedia({ colorScheme: "dark" });
		assert.equal(await background(), "rgb(23, 25, 28)");
		await press(page, "Theme");
		assert.equal(await background(), "rgb(255, 255, 255)");
	}));

test("a stack 3,000 frames deep opens, and zooming goes on up it", () =>
	inBrowser(ofCase("deep"), async (page) => {
		assert.equal((await framesOn(page)).length, 300);
		await page.locator(".canvas rect").last().click();
		assert.equal(new URL(page.url()).hash.match(/z=/g).length, 299);
		assert.equal((await framesOn(page)).length, 300);
	}));

test("a large graph opens and zooms", () =>
	inBrowser(written("large.svg", ["render"], largeFolded(30000)), async (page) => {
		const frames = await framesOn(page);
		const target = frames.find((frame) => frame.width > 20 && frame.width < 60);
		await rectOf(page, target.tooltip.split(" ")[0]).click();
		assert.ok(frames.length > 500 && new URL(page.url()).hash.includes("z="));
		assert.ok(
			(await framesOn(page)).some(
				(frame) => !frames.some((old) => old.tooltip === frame.tooltip),
			),
		);
	}));
