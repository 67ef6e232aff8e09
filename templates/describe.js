// A frame's colour and words, as render/flamegraph/frame_shapes.c gives them.
import { fitFoldedLabel, fitLabel, fits, withoutSuffix } from "./labels.js";
import { formatChange, formatPercent, Scale } from "./numbers.js";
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
		this.kernelNames = new Set(view.kernelNames);
		this.isComparison = stacks.isComparison;
		this.scale = new Scale(view.scale, stacks.profile.decimals);
	}

	/** @param {Frame} frame */
	name(frame) {
		return frame.parent ? withoutSuffix(frame.text) : this.panel.root;
	}

	/** After, then before. @param {Frame} frame */
	figures(frame) {
		return frame.weights.map((weight, side) => weight * view.scale.factors[side]);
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
		const { colors, scale } = view;
		if (colors.by === "reason") {
			const shades = colors.reasons.at(frame.reason(0)) ?? colors.reasons[0];
			const shade = this.kernelNames.has(frame.name) ? shades.kernel : shades.user;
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
		const unsure = this.presence(frame) === "below the cut-off";
		const [gained, lost] = frame.changedWeights.map(
			(weight, side) => weight * scale.factors[side],
		);
		const change = unsure
			? 0
			: ((scale.negate ? -1 : 1) * (gained - lost)) / Math.max(after, before);
		return blend(colors.change[1], colors.change[change > 0 ? 2 : 0], Math.abs(change));
	}

	/** @param {Frame} frame @param {number} cells */
	label(frame, cells) {
		const isWakerMark = frame.paths.compact && frame.text === constants.FRAME_WAKER_MARK;
		const name = isWakerMark ? constants.WAKER_MARK_LABEL : this.name(frame);
		const { count, last } = frame.folded;
		if (count) return fitFoldedLabel(name, withoutSuffix(last), count, cells);
		const presence = frame.isSteady ? "" : this.presence(frame);
		const marked =
			presence === "new" || presence === "removed" ? `${name} (${presence})` : name;
		return fits(marked, cells) ? marked : fitLabel(name, cells);
	}

	/** @param {Frame} frame */
	change(frame) {
		const { factors } = view.scale;
		const [after, before] = this.figures(frame);
		const self = this.scale.difference(
			frame.selfWeight(1) * factors[1],
			frame.selfWeight(0) * factors[0],
		);
		const was = this.scale.weight(1, frame.exactWeight(1));
		const presence = this.presence(frame);
		const isNoise = frame.isSteady && presence !== "below the cut-off" && after !== before;
		return `${presence || formatChange(before, after)}${isNoise ? " within the noise" : ""}, was ${was}; self ${self}`;
	}

	/** What shares of a frame are shares of. --total makes a root's larger. @param {Frame} frame @param {Side} side */
	whole(frame, side) {
		return Math.max(frame.weights[side], frame.parent ? 0 : view.scale.reference) || 1;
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
			frame.isUnsure && "unsure",
			count && `${count} more folded in`,
		];
		return ` (${parts.filter(Boolean).join("; ")})`;
	}

	/** For the status line: the name, and the rest. @param {Frame} frame */
	details(frame) {
		const reason =
			view.offCpu && view.colors.reasons.at(frame.reason(frame.weights[0] ? 0 : 1))?.name;
		const kernel = this.kernelNames.has(frame.name) && "kernel";
		return [
			`${view.nameType} ${this.name(frame)}`,
			[this.facts(frame, null), reason, kernel].filter(Boolean).join(" \u00b7 "),
		];
	}
}
