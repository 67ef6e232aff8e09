// Tests that run in Firefox as well as in Chromium.
import test, { after } from "node:test";

import { inBrowser, launchFirefox } from "./browser.js";

let firefox;
after(async () => (await firefox)?.close());

/** `write` makes the page, and returns its URL. */
export function inEachBrowser(name, write, use) {
	test(`Chromium: ${name}`, () => inBrowser(write(), use));
	test(`Firefox: ${name}`, async () =>
		inBrowser(write(), use, { browser: await (firefox ??= launchFirefox()) }));
}
