// A real Chromium, in which any console error or request fails the test.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

import { BINARY, scratch, succeed } from "../support/product.js";

const executablePath =
	process.env.CHROMIUM ??
	succeed("sh", ["-c", "command -v chromium || command -v chromium-browser"]).stdout.trim();

/** Writes a file with the product, and returns its URL. */
export function written(name, args, input) {
	succeed(BINARY, [...args, "-o", scratch(name)], { input });
	return pathToFileURL(scratch(name)).href;
}

export async function inBrowser(url, use, { webgl, ...options } = {}) {
	const browser = await chromium.launch({
		executablePath,
		args: [webgl ? "--enable-unsafe-swiftshader" : "--disable-gpu", "--disable-quic"],
	});
	try {
		const page = await browser.newPage({ viewport: { width: 1280, height: 1000 }, ...options });
		const faults = [];
		page.setDefaultTimeout(20000);
		page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
		page.on("pageerror", (error) => faults.push(error.stack));
		page.on(
			"dialog",
			(dialog) => (faults.push(`dialog: ${dialog.message()}`), dialog.dismiss()),
		);
		page.on(
			"request",
			(request) => /^(file|blob):/.test(request.url()) || faults.push(request.url()),
		);
		await page.goto(url);
		await use(page);
		assert.deepEqual(faults, []);
	} finally {
		await browser.close();
	}
}

/** The frames on show, from the still picture or the live one. */
export function framesOn(page, within = "#frames, .canvas") {
	return page.evaluate(
		(selector) =>
			[...document.querySelectorAll(`:is(${selector}) g:has(> title)`)].map((group) => {
				const [box, label] = [group.querySelector("rect"), group.querySelector("text")].map(
					(element) => element?.getBoundingClientRect(),
				);
				return {
					tooltip: group.querySelector("title").textContent,
					label: group.querySelector("text")?.textContent ?? "",
					fill: group.querySelector("rect").getAttribute("fill"),
					x: box.x,
					y: box.y,
					width: box.width,
					overflow: label ? label.right - box.right : 0,
				};
			}),
		within,
	);
}

export const frameNamed = async (page, name) =>
	(await framesOn(page)).find((frame) => frame.tooltip.startsWith(`${name} (`));

export const rectOf = (page, name) =>
	page
		.locator(
			`xpath=//*[local-name()="title" and starts-with(., "${name} (")]/../*[local-name()="rect"]`,
		)
		.first();

/** Playwright's own text functions take an SVG document for no HTML. */
export const textOf = (page, selector) =>
	page.evaluate((wanted) => document.querySelector(wanted).textContent, selector);

export const press = (page, label) => page.locator("button", { hasText: label }).first().click();
