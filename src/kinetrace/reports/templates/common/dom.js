// Finding and making elements. Children are nodes or text, never markup, so users' names stay text.

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [kind]
 * @returns {T}
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof (kind ?? HTMLElement))) throw new Error(`The page lacks #${id}.`);
  return /** @type {T} */ (/** @type {Element} */ (element));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {NoInfer<Partial<HTMLElementTagNameMap[Tag]>>} [properties]
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} [attributes]
 * @param {(Node | string)[]} children
 */
export function makeSvg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} colour */
export function dot(colour) {
  const element = make("i", { className: "dot" });
  element.style.setProperty("--colour", colour);
  return element;
}

/** @param {string} text @param {() => unknown} onclick @param {string} [className] */
export const button = (text, onclick, className = "plain") =>
  make("button", { type: "button", className, onclick }, text);

/**
 * Leaves the list alone if it has these options already, since replacing them would close it under the pointer.
 * @param {HTMLSelectElement} select
 * @param {[value: string, text: string][]} options
 */
export function setOptions(select, options) {
  if (JSON.stringify([...select.options].map((each) => [each.value, each.text])) === JSON.stringify(options)) return;
  select.replaceChildren(...options.map(([value, text]) => make("option", { value }, text)));
}

/** What the server put into the page. @returns {any} */
export const pageData = () => JSON.parse(byId("data").textContent ?? "");

/** @param {Blob} content @param {string} name */
export function download(content, name) {
  make("a", { href: URL.createObjectURL(content), download: name }).click();
}
