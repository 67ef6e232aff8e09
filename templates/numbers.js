// Figures in words, as core/util/units.c and core/analysis/account/scale.c write them.

/** @param {bigint} digits @param {number} decimals @param {boolean} grouped */
export function formatDigits(digits, decimals, grouped) {
	const text = digits.toString().padStart(decimals + 1, "0");
	const whole = text.slice(0, text.length - decimals);
	const fraction = text.slice(whole.length).replace(/0+$/, "");
	return (
		(grouped ? whole.replace(/\B(?=(\d{3})+$)/g, ",") : whole) +
		(fraction ? `.${fraction}` : "")
	);
}

/** @param {number} ns */
export function formatTime(ns) {
	const units = ["ns", "\u00b5s", "ms", "s"];
	let unit = 0;
	for (; unit + 1 < units.length && ns >= 999.5; unit++) ns /= 1000;
	const decimals = !unit || ns >= 99.95 ? 0 : ns >= 9.995 ? 1 : 2;
	const rounded = Math.floor(ns * 10 ** decimals + 0.5) / 10 ** decimals;
	return `${rounded >= 1000 ? formatDigits(BigInt(rounded), 0, true) : rounded.toFixed(decimals)} ${units[unit]}`;
}

/** @param {number} share */
export function formatPercent(share) {
	return `${(Math.floor(share * 10000 + 0.5) / 100).toFixed(2)}%`;
}

/** A percentage in the thousands is hard to read. */
const LEAST_FACTOR_SHOWN = 20;

/** @param {number} before @param {number} after */
export function formatGrowth(before, after) {
	const percent = before > 0 ? (Math.abs(after - before) / before) * 100 : 0;
	const sign = after < before ? "-" : "+";
	if (percent < 0.05) return "+0%";
	if (after >= before * LEAST_FACTOR_SHOWN)
		return `\u00d7${formatDigits(BigInt(Math.round(after / before)), 0, true)}`;
	if (percent > 99.5 && percent < 100)
		return `${sign}${(Math.floor(percent * 10) / 10).toFixed(1)}%`;
	return `${sign}${percent.toFixed(percent > 0 && percent < 9.95 ? 1 : 0)}%`;
}

export class Scale {
	/** @param {Graph["scale"]} scale */
	constructor(scale) {
		this.view = scale;
		this.decimals = scale.decimals;
	}

	/** @param {number} figure */
	figure(figure) {
		const { ns, unit, suffix } = this.view;
		if (ns) return formatTime(figure * ns) + suffix;
		const hundredths = BigInt(Math.floor((figure / 10 ** this.decimals) * 100 + 0.5));
		return `${formatDigits(hundredths, 2, true)} ${unit}${suffix}`;
	}

	/** @param {Side} side @param {bigint} weight */
	weight(side, weight) {
		const { ns, unit, suffix, factors } = this.view;
		if (ns || suffix || factors[side] !== 1) return this.figure(Number(weight) * factors[side]);
		return `${formatDigits(weight, this.decimals, true)} ${unit}`;
	}

	/** @param {number} before @param {number} after */
	difference(before, after) {
		return (after < before ? "-" : "+") + this.figure(Math.abs(after - before));
	}
}
