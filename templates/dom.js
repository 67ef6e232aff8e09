// Building elements. Text only ever goes in as text.

const HTML_NAMESPACE = "http://www.w3.org/1999/xhtml";
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

/** @typedef {Record<string, string | number>} Attributes */

/** @param {Element} element @param {Attributes} attributes @param {(Node | string)[]} children */
function fill(element, attributes, children) {
	for (const name in attributes) element.setAttribute(name, String(attributes[name]));
	element.append(...children);
	return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {...(Node | string)} children
 */
export function html(tag, attributes = {}, ...children) {
	const element = fill(document.createElementNS(HTML_NAMESPACE, tag), attributes, children);
	return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/** @param {string} tag @param {Attributes} attributes @param {...(Node | string)} children */
export function svg(tag, attributes = {}, ...children) {
	const element = fill(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
	return /** @type {SVGElement} */ (element);
}

/** @param {string} label @param {string} hint @param {() => void} action */
export function button(label, hint, action) {
	const element = html("button", { type: "button", title: hint }, label);
	element.addEventListener("click", action);
	return element;
}

/** @param {{color: string, hatched?: boolean}} key */
export function swatch({ color, hatched }) {
	const element = html("span", { class: hatched ? "swatch hatched" : "swatch" });
	element.style.backgroundColor = color;
	return element;
}

/** The JSON text that the elements of a class hold between them. @param {string} mark */
export function readData(mark) {
	return [...document.getElementsByClassName(mark)].map((part) => part.textContent).join("");
}
