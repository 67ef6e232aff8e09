// Light or dark: as the system is, until the reader chooses.
import { view } from "./view.js";

const THEME_KEY = "offcpu-flame-theme";

/** @param {string | null} theme */
function setTheme(theme) {
	if (theme) document.documentElement.setAttribute("data-theme", theme);
}

/** A picture with a background of its own has the theme that can be read on it. @param {boolean} isFixed */
export function restoreTheme(isFixed) {
	if (isFixed) return setTheme(view.background?.dark ? "dark" : "light");
	try {
		setTheme(localStorage.getItem(THEME_KEY));
	} catch {
		// A sandboxed frame has no storage.
	}
}

export function toggleTheme() {
	const chosen = document.documentElement.getAttribute("data-theme");
	const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
	const theme = isDark ? "light" : "dark";
	setTheme(theme);
	try {
		localStorage.setItem(THEME_KEY, theme);
	} catch {
		// Then the choice lasts until the page is loaded again.
	}
}
