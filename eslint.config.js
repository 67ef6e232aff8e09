import js from "@eslint/js";
import globals from "globals";

export default [
	{ ignores: ["build/", "tests/data/"] },
	js.configs.recommended,
	{ rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
	{ files: ["templates/**"], languageOptions: { globals: globals.browser } },
	{ files: ["tests/**"], languageOptions: { globals: globals.node } },
	{
		files: ["tests/browser/**", "tests/bench/page.js"],
		languageOptions: { globals: globals.browser },
	},
];
