// Sorting a report's tables by a column.
import { button } from "./dom.js";

/** @param {HTMLTableElement} table */
export function makeSortable(table) {
	const headings = [...table.querySelectorAll("thead th")];
	headings.forEach((heading, column) => {
		const sort = () => {
			const first = column ? "descending" : "ascending";
			const order =
				heading.getAttribute("aria-sort") !== first
					? first
					: column
						? "ascending"
						: "descending";
			const compare = (/** @type {HTMLElement} */ a, /** @type {HTMLElement} */ b) =>
				a.dataset.value
					? Number(a.dataset.value) - Number(b.dataset.value)
					: (a.textContent ?? "").localeCompare(b.textContent ?? "");
			const rows = [...table.tBodies[0].rows].sort(
				(a, b) =>
					compare(a.cells[column], b.cells[column]) * (order === "ascending" ? 1 : -1),
			);
			for (const other of headings) other.removeAttribute("aria-sort");
			heading.setAttribute("aria-sort", order);
			table.tBodies[0].append(...rows);
		};
		heading.replaceChildren(button(heading.textContent ?? "", "Sort by this column", sort));
	});
}
