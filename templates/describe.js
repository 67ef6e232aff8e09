// A frame's colour and words, as render/flamegraph/scene.c gives them.
import { withoutSuffix } from "./labels.js";
import { formatChange, formatPercent, Scale } from "./numbers.js";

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

export class Describer {
	/** @param {import("./stacks.js").Stacks} stacks @param {PanelView} panel */
	constructor(stacks, panel) {
		this.view = stacks.view;
		this.panel = panel;
		this.kernelNames = new Set(stacks.view.kernelNames);
		this.isComparison = stacks.isComparison;
		this.scale = new Scale(stacks.view.scale, stacks.profile.decimals);
	}

	/** @param {Frame} frame */
	name(frame) {
		return frame.parent ? withoutSuffix(frame.text) : this.panel.root;
	}

	/** After, then before. @param {Frame} frame */
	figures(frame) {
		return frame.weights.map((weight, side) => weight * this.view.scale.factors[side]);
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
		const { colors, scale } = this.view;
		if (colors.by === "reason") {
			if (frame.inWaker) return colors.waker;
			const shades = colors.reasons.at(frame.reason(0)) ?? colors.reasons[0];
			return this.kernelNames.has(frame.name) ? shades.kernel : shades.user;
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
		const change = unsure
			? 0
			: ((scale.negate ? -1 : 1) * (after - before)) / Math.max(after, before);
		return blend(colors.change[1], colors.change[change > 0 ? 2 : 0], Math.abs(change));
	}

	/** @param {Frame} frame */
	change(frame) {
		const { factors, negate } = this.view.scale;
		const [from, to] = /** @type {Side[]} */ (negate ? [0, 1] : [1, 0]);
		const figures = this.figures(frame);
		const self = this.scale.difference(
			frame.selfWeight(from) * factors[from],
			frame.selfWeight(to) * factors[to],
		);
		const was = this.scale.weight(1, frame.exactWeight(1));
		return `; ${this.presence(frame) || formatChange(figures[from], figures[to])}, was ${was}; self ${self}`;
	}

	/** @param {Frame} frame @param {Side | null} side null for the union of both */
	tooltip(frame, side) {
		const shown = side ?? 0;
		const whole = Math.max(frame.root.weights[shown], this.view.scale.reference);
		const weight = this.scale.weight(shown, frame.exactWeight(shown));
		const change = this.isComparison && side === null ? this.change(frame) : "";
		return `${this.name(frame)} (${weight}, ${formatPercent(whole ? frame.weights[shown] / whole : 0)}${change})`;
	}

	/** For the status line. @param {Frame} frame */
	details(frame) {
		const reason = this.view.offCpu
			? this.view.colors.reasons.at(frame.reason(frame.weights[0] ? 0 : 1))?.name
			: "";
		const kernel = this.kernelNames.has(frame.name) ? "kernel" : "";
		return [`${this.view.nameType} ${this.tooltip(frame, null)}`, reason, kernel]
			.filter(Boolean)
			.join(" \u00b7 ");
	}
}
