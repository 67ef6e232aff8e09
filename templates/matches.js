// Stepping through the matches of a search, and unfolding whatever hides the one in hand.
import { constants } from "./view.js";

export class Matches {
	/** @param {import("./viewer.js").Viewer} viewer @param {import("./search.js").Search} search */
	constructor(viewer, search) {
		const { zoom, roots, state } = viewer;
		// After a reload, the zoom is only what it took to show the match in hand.
		const scope = zoom && !state.match && search.leadsToMatch(zoom) ? zoom : null;
		this.viewer = viewer;
		/** The steps zoom no further out than this. */
		this.scopeDepth = scope?.depth ?? 0;
		this.list = (scope ? [scope] : roots).flatMap((frame) => search.list(frame));
		this.index = this.list.findIndex(({ position }) => position === state.match?.position);
	}

	/** What must be unfolded for this frame to be drawn. @param {Anchor} anchor @returns {Partial<ViewState>} */
	unfolding({ stack, position }) {
		const { paths, stacks, state } = this.viewer;
		const box = paths.boxOf(stack, position);
		if (box === position) return {};
		if (paths.roleAt(stack, position) !== constants.ROLE_FOLDED) return { allFrames: true };
		return { unfolded: [...state.unfolded, stacks.names[stacks.frames[box]]] };
	}

	/** @param {number} direction */
	step(direction) {
		const { viewer, list } = this;
		if (!list.length) return;
		const from = this.index < 0 && direction < 0 ? 0 : this.index;
		this.index = (from + direction + list.length) % list.length;

		const { stack, position } = list[this.index];
		const match = { stack, position };
		viewer.inOneStep(() => {
			viewer.refold({ match, ...this.unfolding(match) });
			const frame = viewer.locate(match);
			if (frame) viewer.reveal(frame, this.scopeDepth);
		});
	}
}
