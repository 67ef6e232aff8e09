// The command lines on which two builds are compared. Each runs in an empty folder of its own.
import path from "node:path";

import { data, ROOT, succeed } from "../support/product.js";

const outputs = (endings) => endings.split(" ").flatMap((ending) => ["-o", `out.${ending}`]);
const DRAWN = outputs("svg html md txt json folded");
const saved = (name) => data(`versions/1/${name}`);
const [SHOP, METRICS, TIMELINE] = ["recording", "metrics", "timeline"].map((name) =>
	saved(`${name}.folded`),
);

const ON_EVERY_INPUT = {
	render: ["render"],
	report: ["report", ...DRAWN],
	folded: ["render", "--format", "folded"],
	exports: ["render", ...outputs("pb.gz speedscope.json")],
	trace: ["render", "--format", "trace"],
};

const OPTIONS = [
	...["show", "hide"].map((mode) => [SHOP, `--idle ${mode}`]),
	...[
		"--idle-pattern record_sale",
		"--stall-pattern cond_wait",
		"--reason lock,disk",
		"--include mutex --exclude preempted",
		"--thread fraud",
		"--base record_sale",
		"--collapse-recursion --per-thread",
		"--inverted --reverse",
		"--flamechart",
		"--title T --subtitle S --notes N --nametype F --countname ms",
		"--width 600 --height 20 --minwidth 1% --fontsize 9 --fonttype serif --fontwidth 0.7",
		"--colors java --bgcolors blue --hash",
		"--total 99999999 --factor 2",
		"--max-size 140KB",
		"--label web1",
		"--reason boredom",
	].map((flags) => [SHOP, flags]),
	...["read-bytes", "futex-time", "none"].map((metric) => [METRICS, `--metric ${metric}`]),
	[TIMELINE, "--from 5 --to 20"],
];

const PAIRS = [
	["captures/postgres-before.folded", "captures/postgres-after.folded"],
	["../../samples/shop-before.folded", "../../samples/shop-after.folded"],
	["cases/gone.before", "cases/gone.after"],
	["cases/parent.before", "cases/parent.after"],
	["versions/1/metrics.folded", "versions/1/metrics.svg"],
	["versions/1/0.1.0/perf.folded", "versions/1/0.1.0/proc.folded"],
].map((pair) => pair.map(data));
const DIFF_OPTIONS = ["-q", "--raw", "--normalize --negate", "--ops 10,20", "--fail-above 1%"];

const nameOf = (file) => path.relative(ROOT, file).replace(/^(tests\/data|build\/compare)\//, "");
const named = (name, ...args) => ({ name: name.replaceAll(" ", "_"), args: args.flat() });

export function cases(recordings) {
	const files = succeed("find", [data(""), "-type", "f"])
		.stdout.trimEnd()
		.split("\n")
		.sort();
	return [
		...[...files, ...recordings].flatMap((file) =>
			Object.entries(ON_EVERY_INPUT).map(([name, args]) =>
				named(`${nameOf(file)}/${name}`, args, file),
			),
		),
		...[SHOP, data("cases/cjk.folded"), saved("diff.folded")].map((file) =>
			named(`${nameOf(file)}/still`, "render", file, outputs("png pdf")),
		),
		...OPTIONS.map(([file, flags]) =>
			named(`options/${flags}`, "report", file, flags.split(" "), DRAWN),
		),
		...PAIRS.flatMap((pair) =>
			DIFF_OPTIONS.map((flags) =>
				named(`diff/${nameOf(pair[0])}/${flags}`, "diff", pair, flags.split(" "), DRAWN),
			),
		),
		named("otf2", "render", TIMELINE, outputs("otf2")),
		named("merged", "report", "--label", "a", SHOP, "--label", "b", METRICS, TIMELINE, DRAWN),
		named("events", "--events", "list"),
		...["record", "render", "report", "diff", "top", "offcputime"].map((command) =>
			named(`help/${command}`, command, "--help"),
		),
		...["man", "bash", "zsh", "fish"].map((what) =>
			named(`describe/${what}`, "describe", what),
		),
	];
}
