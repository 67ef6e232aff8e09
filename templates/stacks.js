// The embedded profile, unpacked into flat arrays.
import { formatDigits } from "./numbers.js";

const DEFAULT_CLASS = 4 << 5;
const KIND_IDLE = 1;
const KIND_IDLE_GUESSED = 2;
const KIND_WOKEN = 3;
const WOKEN_FRAME = "[woken, waiting for a CPU]";

export class Stacks {
	/** @param {string} json @param {View} view */
	constructor(json, view) {
		/** @type {EmbeddedProfile} */
		const profile = JSON.parse(json);
		/** Kept as text, one to a line: a double cannot hold a time in nanoseconds. */
		this.detailText = json.slice(
			json.lastIndexOf('\n"details":[[') + '\n"details":[['.length,
			-"]]}".length,
		);
		this.profile = profile;
		this.view = view;
		this.isComparison = profile.details.length === 2;
		/** The profile's names, then those that only pictures have. */
		this.names = [...profile.names];
		/** @type {number[]} */
		this.weights = [];
		/** Weights that a double cannot hold. @type {Map<number, bigint>} */
		this.hugeWeights = new Map();
		/** @type {number[]} */
		this.classes = [];
		/** Each stack's first frame as recorded; `frames` has its tower. @type {number[]} */
		this.threads = [];
		/** Where each stack's frames begin, and then where the last one's end. */
		this.offsets = [0];
		this.frames = new Int32Array(1024);
		/** Stacks with the same frames follow each other, and share a number here. @type {number[]} */
		this.places = [];
		this.unpack();
		this.count = this.weights.length;
		this.widths = this.measure();
		this.recordedWeights = this.weights;
	}

	/** Shows other weights, such as those of a range of time. @param {number[]} weights */
	reweigh(weights) {
		this.weights = weights;
		this.widths = this.measure();
	}

	/** @param {string} name */
	addName(name) {
		const known = this.names.indexOf(name);
		return known >= 0 ? known : this.names.push(name) - 1;
	}

	unpack() {
		const towerNames = new Map(
			[...new Set(Object.values(this.view.towers))].map((name) => [name, this.addName(name)]),
		);
		const woken = this.addName(WOKEN_FRAME);
		/** @type {number[]} */
		const path = [];
		let place = 0;
		for (const token of this.profile.tree.split(" ")) {
			if (token[0] === "=") {
				const [weight, kind] = token.slice(1).split(":");
				this.add(path, weight, kind ? Number(kind) : DEFAULT_CLASS, woken);
				this.frames[this.offsets[this.threads.length]] =
					towerNames.get(this.view.towers[path[0]]) ?? path[0];
				this.threads.push(path[0]);
				this.places.push(place);
			} else if (token) {
				if (token[0] === "-") path.length += Number(token);
				else path.push(parseInt(token, 36));
				place++;
			}
		}
	}

	/** @param {number[]} path @param {string} weight @param {number} waitClass @param {number} woken */
	add(path, weight, waitClass, woken) {
		const stack = this.weights.push(Number(weight)) - 1;
		let end = this.offsets[stack];
		this.classes.push(waitClass);
		if (!Number.isSafeInteger(this.weights[stack])) this.hugeWeights.set(stack, BigInt(weight));
		if (end + path.length >= this.frames.length) {
			const larger = new Int32Array((end + path.length) * 2);
			larger.set(this.frames);
			this.frames = larger;
		}
		for (let i = 0; i < path.length; i++) this.frames[end++] = path[i];
		if (this.kind(stack) === KIND_WOKEN) this.frames[end++] = woken;
		this.offsets.push(end);
	}

	/** Of the two sides of a stack, only the larger takes up room. */
	measure() {
		const widths = this.weights.map(
			(weight, stack) => weight * this.view.scale.factors[this.side(stack)],
		);
		if (!this.isComparison) return widths;
		const split = this.view.panels.length > 1;
		/** @type {Map<number, number>} */
		const growth = new Map();
		const keys = widths.map(
			(_, stack) =>
				this.places[stack] * 3 +
				(this.kind(stack) === KIND_WOKEN ? 2 : Number(split && this.isIdle(stack))),
		);
		keys.forEach((key, stack) =>
			growth.set(key, (growth.get(key) ?? 0) + (this.side(stack) ? -1 : 1) * widths[stack]),
		);
		return widths.map((width, stack) =>
			Number((growth.get(keys[stack]) ?? 0) < 0) === this.side(stack) ? width : 0,
		);
	}

	/** @param {number} stack */
	reason(stack) {
		return this.classes[stack] & 31;
	}

	/** @param {number} stack */
	kind(stack) {
		return (this.classes[stack] >> 5) & 7;
	}

	/** @param {number} stack */
	side(stack) {
		return /** @type {Side} */ ((this.classes[stack] >> 8) & 1);
	}

	/** @param {number} stack */
	isIdle(stack) {
		return this.kind(stack) === KIND_IDLE || this.kind(stack) === KIND_IDLE_GUESSED;
	}

	/** @param {number} stack */
	isWoken(stack) {
		return this.kind(stack) === KIND_WOKEN;
	}

	/** @param {number} stack */
	length(stack) {
		return this.offsets[stack + 1] - this.offsets[stack];
	}

	/** @param {number} stack */
	exactWeight(stack, weights = this.weights) {
		return this.hugeWeights.get(stack) ?? BigInt(weights[stack]);
	}

	/** The name at a level of a stack, or -1 past its end. @param {number} stack @param {number} level @param {boolean} reversed */
	nameAt(stack, level, reversed) {
		const first = this.offsets[stack];
		const end = this.offsets[stack + 1];
		if (first + level >= end) return -1;
		if (!reversed) return this.frames[first + level];
		if (!this.view.layout.separateThreads) return this.frames[end - 1 - level];
		return this.frames[level ? end - level : first];
	}

	/** The folded file, with details unless it is a comparison. */
	toFolded() {
		/** @type {Map<string, bigint[]>} */
		const sums = new Map();
		for (let stack = 0; stack < this.count; stack++) {
			const end = this.offsets[stack + 1] - Number(this.kind(stack) === KIND_WOKEN);
			const names = [
				this.threads[stack],
				...this.frames.subarray(this.offsets[stack] + 1, end),
			];
			const text = foldNames(names.map((name) => this.names[name]));
			const sum = sums.get(text) ?? [0n, 0n];
			sum[this.side(stack)] += this.exactWeight(stack, this.recordedWeights);
			sums.set(text, sum);
		}
		const lines = [...sums].map(([text, [after, before]]) => {
			const counts = this.isComparison ? [before, after] : [after];
			return [
				text,
				...counts.map((count) => formatDigits(count, this.profile.decimals, false)),
			].join(" ");
		});
		const trueNames = this.profile.names
			.filter((name) => name.includes(";"))
			.map((name) => JSON.stringify({ id: "", name, type: "name" }));
		const details = this.isComparison
			? []
			: [...this.detailText.split(",\n").filter(Boolean), ...trueNames];
		return `${[...lines, ...details.map((detail) => `# offcpu-flame/1 ${detail}`)].join("\n")}\n`;
	}
}

/** A stack as a plain line spells it. @param {string[]} names */
export function foldNames(names) {
	return names
		.map((name) => name.replaceAll(";", ":"))
		.join(";")
		.replace(/^#/, "\\x23")
		.replace(/^ | (?=(\d+\.?\d*|\.\d+)?$)/g, "\\x20");
}
