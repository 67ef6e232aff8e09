// A frame's colour and words, as render/flamegraph/frame_shapes.c gives them.
import { fitFoldedLabel, fitLabel, fits, withoutSuffix } from "./labels.js";
import { formatGrowth, formatPercent, Scale } from "./numbers.js";
import { constants, view } from "./view.js";

/** @typedef {import("./frames.js").Frame} Frame */

/** @param {string} from @param {string} to @param {number} amount */
function blend(from, to, amount) {
	const channels = [1, 3, 5].map((at) => {
		const [start, end] = [from, to].map((color) => parseInt(color.slice(at, at + 2), 16));
		return Math.round(start + (end - start) * amount)
			.toString(16)
			.padStart(2, "0");
	});
	return `#${channels.join("")}`;
}

/** Not by opacity, which would darken a frame in the dark theme. @param {string} color @param {number} amount */
export const fade = (color, amount) => blend(color, "#ffffff", amount);

export class Describer {
	/** @param {import("./stacks.js").Stacks} stacks @param {PanelView} panel */
	constructor(stacks, panel) {
		this.panel = panel;
		this.stacks = stacks;
		this.isComparison = stacks.isComparison;
		this.scale = new Scale((view.graphs[panel.graph] ?? view.graphs[0]).scale);
	}

	/** Undefined for a function. @param {Frame} frame @returns {Row | undefined} */
	rowOf(frame) {
		if (frame.parent || this.panel.holds !== "requests")
			return this.stacks.rows.get(frame.name);
		return { reason: 0, color: view.colors.process, isProcess: true, hatched: false };
	}

	/** @param {Frame} frame */
	name(frame) {
		if (!frame.parent) return this.panel.root;
		return this.rowOf(frame) ? frame.text.slice(1, -1) : withoutSuffix(frame.text);
	}

	/** After, then before. @param {Frame} frame */
	figures(frame) {
		return frame.weights.map((weight, side) => weight * this.scale.view.factors[side]);
	}

	/** Empty for a frame that both sides have. @param {Frame} frame */
	presence(frame) {
		const [after, before] = this.figures(frame);
		if (!this.isComparison || (after && before)) return "";
		if (after) return after < this.panel.floors[1] ? "below the cut-off" : "new";
		return before < this.panel.floors[0] ? "below the cut-off" : "removed";
	}

	/** @param {Frame} frame */
	color(frame) {
		const { colors } = view;
		const row = this.rowOf(frame);
		if (row && (row.isProcess || colors.by === "reason")) return row.color;
		if (colors.by === "reason") {
			const shades =
				colors.reasons.at(frame.row?.reason ?? frame.reason(0)) ?? colors.reasons[0];
			const shade = this.stacks.kernelNames.has(frame.name) ? shades.kernel : shades.user;
			return fade(
				frame.inWaker ? colors.waker : shade,
				frame.folded.count && constants.FOLDED_FADE,
			);
		}
		if (colors.by === "name") {
			const digits = ((frame.inWaker && colors.wakers) || colors.names || "").substr(
				frame.name * 6,
				6,
			);
			return frame.parent && digits ? `#${digits}` : (colors.root ?? "");
		}
		const [after, before] = this.figures(frame);
		const [gained, lost] = frame.changedWeights.map(
			(weight, side) => weight * this.scale.view.factors[side],
		);
		const isUnsure = this.presence(frame) === "below the cut-off";
		// The full colours are kept for what is new or removed.
		const strength = isUnsure ? 0 : after && before ? constants.CHANGE_IN_BOTH : 1;
		const change =
			((colors.negate ? -1 : 1) * strength * (gained - lost)) / Math.max(after, before);
		return blend(colors.change[1], colors.change[change > 0 ? 2 : 0], Math.abs(change));
	}

	/** What follows a row's name, where there is room. @param {Frame} frame */
	figuresOfRow(frame) {
		const [after, before] = this.figures(frame).map((figure) => this.scale.figure(figure));
		if (!frame.weights[0]) return `: was ${before}`;
		return frame.weights[1] ? `: ${before} \u2192 ${after}` : `: ${after}`;
	}

	/** @param {Frame} frame @param {number} cells */
	label(frame, cells) {
		const isWakerMark = frame.paths.compact && frame.text === constants.FRAME_WAKER_MARK;
		const name = isWakerMark ? constants.WAKER_MARK_LABEL : this.name(frame);
		const { count, last } = frame.folded;
		if (count) return fitFoldedLabel(name, withoutSuffix(last), count, cells);
		const presence = frame.isSteady ? "" : this.presence(frame);
		let marked = name;
		if (this.rowOf(frame)) marked += this.figuresOfRow(frame);
		else if (presence === "new" || presence === "removed") marked += ` (${presence})`;
		return fits(marked, cells) ? marked : fitLabel(name, cells);
	}

	/** @param {Frame} frame */
	change(frame) {
		const { factors } = this.scale.view;
		const [after, before] = this.figures(frame);
		const self = this.scale.difference(
			frame.selfWeight(1) * factors[1],
			frame.selfWeight(0) * factors[0],
		);
		const was = this.scale.weight(1, frame.exactWeight(1));
		const presence = this.presence(frame);
		const isNoise = frame.isSteady && presence !== "below the cut-off" && after !== before;
		const change = isNoise ? "within the noise" : presence || formatGrowth(before, after);
		return `${change}, was ${was}; self ${self}`;
	}

	/** What shares of a frame are shares of. --total makes a root's larger. @param {Frame} frame @param {Side} side */
	whole(frame, side) {
		if (frame.parent) return frame.weights[side] || 1;
		return Math.max(frame.panelWeights[side], this.scale.view.reference) || 1;
	}

	/** What follows the name in a tooltip. @param {Frame} frame @param {Side | null} side null for the union of both */
	facts(frame, side) {
		const shown = side ?? 0;
		const weight = this.scale.weight(shown, frame.exactWeight(shown));
		const share = formatPercent(frame.weights[shown] / this.whole(frame.root, shown));
		const { count } = frame.folded;
		const parts = [
			`${weight}, ${share}`,
			this.isComparison && side === null && this.change(frame),
			...frame.marks.map(
				({ number, weight }) =>
					!side &&
					weight !== frame.weights[0] &&
					`finding ${number} has ${this.scale.weight(0, BigInt(weight))}`,
			),
			frame.isUnsure && "unsure",
			count && `${count} more folded in`,
		];
		return ` (${parts.filter(Boolean).join("; ")})`;
	}

	/** For the status line: the name, and the rest. @param {Frame} frame */
	details(frame) {
		const isFunction = !this.rowOf(frame);
		const own = frame.row?.reason ?? frame.reason(frame.weights[0] ? 0 : 1);
		const reason = view.offCpu && isFunction && view.colors.reasons.at(own)?.name;
		const kernel = this.stacks.kernelNames.has(frame.name) && "kernel";
		return [
			isFunction ? `${view.nameType} ${this.name(frame)}` : this.name(frame),
			[this.facts(frame, null), reason, kernel].filter(Boolean).join(" \u00b7 "),
		];
	}
}
