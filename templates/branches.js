// A frame's stacks, grouped by their next frame. A large graph has tens of thousands of such groups
// that are too thin to draw, so they are numbers in flat arrays, and not objects.
import { view } from "./view.js";

/** Room that every grouping uses again: a group's place by its name plus 1, and by member. */
const room = { byName: new Int32Array(), byMember: new Int32Array() };

export class Branches {
	/** @param {import("./paths.js").Paths} paths @param {Int32Array} members @param {number} depth */
	constructor(paths, members, depth) {
		this.all = members;
		/** In the order of the drawing. The name is -1 for the stacks that end here. */
		this.names = this.assign(paths, depth);
		this.count = this.names.length;
		/** Where each one's members begin, and then where the last one's end. */
		this.starts = new Int32Array(this.count + 1);
		this.widths = new Float64Array(this.count);
		/** After, then before. */
		this.weights = [new Float64Array(this.count), new Float64Array(this.count)];
		this.addUp(paths.stacks);
		this.sorted = this.count > 1 ? this.sort() : members;
	}

	/** Gives each member its group, and returns their names. In a flame chart only neighbours merge.
	 * @param {import("./paths.js").Paths} paths @param {number} depth */
	assign(paths, depth) {
		const { all } = this;
		const { ranks } = paths.stacks;
		if (room.byName.length <= ranks.length) room.byName = new Int32Array(ranks.length + 1);
		if (room.byMember.length < all.length) room.byMember = new Int32Array(all.length);

		const { byName, byMember } = room;
		/** @type {number[]} */
		const names = [];
		const { chart } = view.layout;
		for (let i = 0; i < all.length; i++) {
			const name = paths.nameAt(all[i], depth);
			const isNew = chart ? name !== names.at(-1) : !byName[name + 1];
			if (isNew) byName[name + 1] = names.push(name);
			byMember[i] = chart ? names.length - 1 : name + 1;
		}
		if (!chart) {
			names.sort((a, b) => (ranks[a] ?? Infinity) - (ranks[b] ?? Infinity));
			names.forEach((name, place) => (byName[name + 1] = place));
			for (let i = 0; i < all.length; i++) byMember[i] = byName[byMember[i]];
		}
		for (const name of names) byName[name + 1] = 0;
		return names;
	}

	/** @param {import("./stacks.js").Stacks} stacks */
	addUp(stacks) {
		const { all, starts, widths, weights } = this;
		const [after, before] = weights;
		const { byMember } = room;
		for (let i = 0; i < all.length; i++) {
			const stack = all[i];
			const place = byMember[i];
			starts[place + 1]++;
			widths[place] += stacks.widths[stack];
			if (stacks.isComparison && stacks.side(stack)) before[place] += stacks.weights[stack];
			else after[place] += stacks.weights[stack];
		}
		for (let place = 0; place < this.count; place++) starts[place + 1] += starts[place];
	}

	sort() {
		const sorted = new Int32Array(this.all.length);
		const next = this.starts.slice();
		const [{ byMember }, { all }] = [room, this];
		for (let i = 0; i < sorted.length; i++) sorted[next[byMember[i]]++] = all[i];
		return sorted;
	}

	/** An only branch has the very array of its frame. @param {number} place */
	membersOf(place) {
		if (this.count === 1) return this.all;
		return this.sorted.subarray(this.starts[place], this.starts[place + 1]);
	}
}
