// The embedded profile, unpacked into flat arrays.
import { readData } from "./dom.js";
import { Marks } from "./marks.js";
import { constants, view } from "./view.js";

export class Stacks {
	constructor() {
		this.json = readData(constants.EMBED_MARK);
		/** @type {EmbeddedProfile} */
		const profile = JSON.parse(this.json);
		this.profile = profile;
		this.isComparison = profile.details.length === 2;
		/** The profile's names, then those that only pictures have. */
		this.names = [...profile.names];
		/** @type {number[]} */
		this.weights = [];
		/** Weights that a double cannot hold. @type {Map<number, bigint>} */
		this.hugeWeights = new Map();
		/** @type {number[]} */
		this.classes = [];
		/** Each stack's first frame as recorded; `frames` has its thread group. @type {number[]} */
		this.threads = [];
		/** Where each stack's frames begin, and then where the last one's end. */
		this.offsets = [0];
		this.frames = new Int32Array(1024);
		/** Stacks with the same frames follow each other, and share a number here. @type {number[]} */
		this.pathNumbers = [];
		/** Where in `frames` each stack's waker begins, or else where it ends. @type {number[]} */
		this.wakerStarts = [];
		this.wakerMark = this.names.indexOf(constants.FRAME_WAKER_MARK);
		/** Each stack's place in `view.graphs`. Only the first graph's are part of the profile. @type {number[]} */
		this.graphs = [];
		this.marks = new Marks();
		/** By name. @type {Map<number, Row>} */
		this.rows = new Map();
		/** @type {Set<number>} */
		this.kernelNames = new Set();
		/** A digit for each stack of a comparison. */
		this.steady = "";
		view.graphs.forEach((graph, place) => graph && this.addGraph(graph, place));
		this.count = this.weights.length;
		this.marks.place(this);
		/** Each name's place in the alphabet. */
		this.ranks = new Int32Array(this.names.length);
		[...this.names.keys()]
			.sort((a, b) => (this.names[a] < this.names[b] ? -1 : 1))
			.forEach((name, rank) => (this.ranks[name] = rank));
		this.hasUnsure = this.classes.some((_, stack) => this.isUnsure(stack));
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

	/** @param {Graph} graph @param {number} place */
	addGraph(graph, place) {
		const [firstName, firstStack] = [graph.names ? this.names.length : 0, this.weights.length];
		this.names = this.names.concat(graph.names ?? []);
		this.unpack(graph.tree ?? this.profile.tree, graph.threadGroups, firstName);
		this.graphs.length = this.weights.length;
		this.graphs.fill(place, firstStack);
		this.marks.add(graph.marks, firstStack);
		this.steady += graph.steady ?? "";
		for (const name of graph.kernelNames) this.kernelNames.add(firstName + name);
		for (const [name, row] of Object.entries(graph.rows))
			this.rows.set(firstName + Number(name), row);
	}

	/** @param {string} tree @param {Graph["threadGroups"]} threadGroups @param {number} firstName */
	unpack(tree, threadGroups, firstName) {
		const groupNames = new Map(
			[...new Set(Object.values(threadGroups))].map((name) => [name, this.addName(name)]),
		);
		const woken = this.addName(constants.FRAME_WOKEN);
		/** @type {number[]} */
		const path = [];
		let pathNumber = (this.pathNumbers.at(-1) ?? 0) + 1;
		for (const token of tree.split(" ")) {
			if (token[0] === "=") {
				const [weight, kind] = token.slice(1).split(":");
				this.add(path, weight, kind ? Number(kind) : constants.EMBED_DEFAULT_CLASS, woken);
				this.frames[this.offsets[this.threads.length]] =
					groupNames.get(threadGroups[path[0] - firstName]) ?? path[0];
				this.threads.push(path[0]);
				this.pathNumbers.push(pathNumber);
			} else if (token) {
				if (token[0] === "-") path.length += Number(token);
				else path.push(firstName + parseInt(token, constants.EMBED_INDEX_BASE));
				pathNumber++;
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
		const waker = this.wakerMark < 0 ? -1 : path.indexOf(this.wakerMark);
		this.wakerStarts.push(waker < 0 ? end : this.offsets[stack] + waker);
		if (this.endsWoken(stack)) this.frames[end++] = woken;
		this.offsets.push(end);
	}

	/** Of the two sides of a stack, only the larger takes up room. */
	measure() {
		const widths = this.weights.map(
			(weight, stack) =>
				weight * (view.graphs[this.graphs[stack]]?.scale.factors[this.side(stack)] ?? 0),
		);
		if (!this.isComparison) return widths;
		const split = view.panels.length > 1;
		/** @type {Map<number, number>} */
		const growth = new Map();
		const keys = widths.map(
			(_, stack) =>
				this.pathNumbers[stack] * 3 +
				(this.isWoken(stack) ? 2 : Number(split && this.isIdle(stack))),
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
	isUnsure(stack) {
		return this.kind(stack) === constants.KIND_IDLE_GUESSED;
	}

	/** @param {number} stack */
	isIdle(stack) {
		return this.kind(stack) === constants.KIND_IDLE || this.isUnsure(stack);
	}

	/** @param {number} stack */
	isWoken(stack) {
		return this.kind(stack) === constants.KIND_WOKEN;
	}

	/** Whether it has a last frame that says so, which the recording has not. @param {number} stack */
	endsWoken(stack) {
		return view.layout.wokenFrames && this.isWoken(stack);
	}

	/** @param {number} stack */
	recordedEnd(stack) {
		return this.offsets[stack + 1] - Number(this.endsWoken(stack));
	}

	/** @param {number} stack @param {number} position */
	isInWaker(stack, position) {
		return position >= this.wakerStarts[stack] && position < this.recordedEnd(stack);
	}

	/** @param {number} stack @param {PanelView} panel */
	isInPanel(stack, { holds, graph }) {
		if (this.graphs[stack] !== graph) return false;
		return holds === "idle" ? this.isIdle(stack) : holds !== "stalls" || !this.isIdle(stack);
	}

	/** @param {number} stack */
	exactWeight(stack, weights = this.weights) {
		return this.hugeWeights.get(stack) ?? BigInt(weights[stack]);
	}

	/** @param {Anchor} anchor */
	namesUpTo({ stack, position }) {
		return [...this.frames.subarray(this.offsets[stack], position + 1)].map(
			(name) => this.names[name],
		);
	}

	/** With its own thread's name, not its group's. @param {number} stack */
	recordedNames(stack) {
		const names = this.namesUpTo({ stack, position: this.recordedEnd(stack) - 1 });
		names[0] = this.names[this.threads[stack]];
		return names;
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
