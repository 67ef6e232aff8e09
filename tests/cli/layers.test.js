// The layout of the source, and the check that guards it.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { execute, ROOT, scratch } from "../support/product.js";

const check = (root) => execute(`${ROOT}scripts/check-layers`, [root]);

/** Checks a tree that holds only this line. */
function checkPlanted(file, line) {
	const root = fs.mkdtempSync(scratch("tree-"));
	for (const folder of ["bpf", "cli", "collect", "core", "render", path.dirname(file)])
		fs.mkdirSync(path.join(root, folder), { recursive: true });
	fs.writeFileSync(path.join(root, file), `#pragma once\n${line}\n`);
	return check(root);
}

function assertCaught(file, line, message) {
	const { status, stdout } = checkPlanted(file, line);
	assert.equal(status, 1, `${file}: ${line}`);
	assert.match(stdout, new RegExp(`^${file}:\\d: .*${message}.*\n$`));
}

test("the source keeps to its layers", () => {
	const { status, stdout, stderr } = check(ROOT);
	assert.deepEqual([stdout, stderr, status], ["", "", 0]);
});

test("a layer of core/ includes only itself and earlier ones", () => {
	const layers = ["util", "profile", "rules", "formats", "analysis"];
	for (const [i, from] of layers.entries()) {
		for (const [j, to] of layers.entries()) {
			const planted = [`core/${from}/deep/a.c`, `#include "core/${to}/b.h"`];
			if (j > i) assertCaught(...planted, `may not include core/${to}/b.h`);
			else assert.equal(checkPlanted(...planted).status, 0, planted.join(": "));
		}
	}
});

test("an include across the top-level folders is refused, however it is spelled", () => {
	for (const [file, header] of [
		["core/analysis/a.c", '"render/render.h"'],
		["core/util/a.h", '"bpf/shared/records.h"'],
		["collect/raw/a.c", '"render/render.h"'],
		["collect/raw/a.c", '"bpf/state.h"'],
		["collect/raw/a.c", '"bpf/runtimes/ruby.h"'],
		["render/a.c", '"collect/collect.h"'],
		["render/a.c", "<cli/options.h>"],
		["render/a.c", '"tests/unit/unit.h"'],
		["cli/a.c", '"bpf/state.h"'],
		["bpf/a.h", '"core/util/base.h"'],
		["bpf/shared/a.h", '"bpf/state.h"'],
	])
		assertCaught(file, `#  include ${header}`, "may not include");
	assertCaught("render/a.c", '#include "render/../collect/collect.h"', "from the root");
});

test("a file outside the layers, and Python or jansson out of place, are refused", () => {
	assertCaught("core/a.c", "int a;", "in no layer");
	assertCaught("core/misc/a.h", "int a;", "in no layer");
	assertCaught("collect/raw/a.c", "bool is_python;", "may mention Python");
	assertCaught("core/analysis/a.c", "#include <jansson.h>", "may use jansson");
	assertCaught("render/wording/a.c", "return json_object();", "may use jansson");
});
