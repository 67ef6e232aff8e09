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

	/** The same, even if the page must grow at its foot to go that far. @param {number} pixels */
	byExactly(pixels) {
		const picture = this.toolbar.closest(".picture");
		const page = picture ?? document.documentElement;
		const missing = pixels - (page.scrollHeight - page.clientHeight - page.scrollTop);
		const content = /** @type {HTMLElement} */ (picture?.lastElementChild ?? document.body);
		if (missing > 0) {
			const foot =
				page.getBoundingClientRect().top +
				(picture ? page.scrollHeight - page.scrollTop : page.scrollHeight);
			content.style.minHeight = `${foot + missing - content.getBoundingClientRect().top}px`;
		}
		this.by(pixels);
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
