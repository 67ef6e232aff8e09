// Keeping frames in sight: inside the window, and clear of the toolbar that sticks to its top.

const SIGHT_MARGIN = 8;

export class Scroller {
	/** @param {HTMLElement} toolbar */
	constructor(toolbar) {
		this.toolbar = toolbar;
	}

	/** @param {number} pixels */
	by(pixels) {
		(this.toolbar.closest(".picture") ?? window).scrollBy(0, pixels);
	}

	/** How far to scroll so that a stretch of the window is in sight. If it is too tall, its bottom is.
	 * @param {number} top @param {number} bottom */
	distanceTo(top, bottom) {
		const up = Math.min(top - this.toolbar.offsetHeight - SIGHT_MARGIN, 0);
		return Math.max(up, bottom + SIGHT_MARGIN - innerHeight);
	}

	/** Scrolls as little as it takes. @param {Element | null | undefined} element */
	show(element) {
		const box = element?.getBoundingClientRect();
		if (box) this.by(this.distanceTo(box.top, box.bottom));
	}

	/** Shows a zoomed frame, and as much as fits of what it calls. @param {Element | undefined} frame */
	showWithCallees(frame) {
		this.show(frame?.closest(".frames"));
		this.show(frame);
	}
}
