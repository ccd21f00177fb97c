// The report of an evaluation: the galleries of mistakes, and of what is in a cell of the confusion matrix.
import { byId, make, pageData } from "common/dom.js";
import { clock, percent } from "common/format.js";

/**
 * @typedef {object} Case
 * @property {string} name
 * @property {string | null} truth
 * @property {string | null} label
 * @property {number} confidence
 * @property {[number, number] | null} span
 * @property {string | null} strip The frames of its preview, as a JPEG in base 64.
 */

/** @type {{ cases: Case[], mistakes: number[], names: (string | null)[] }} */
const data = pageData();

/** @param {Case} each */
function figure(each) {
  const preview = make("div", { className: "preview soft" }, each.strip ? "" : "no preview");
  if (each.strip) {
    preview.classList.add("moving");
    preview.style.backgroundImage = `url(data:image/jpeg;base64,${each.strip})`;
  }
  const place = each.span ? `${clock(each.span[0])} to ${clock(each.span[1])}` : "";
  const caption = make(
    "figcaption",
    {},
    make("b", {}, each.label === null ? "No label" : `${each.label} ${percent(each.confidence)}`),
    make("span", {}, `Truth: ${each.truth ?? "no action"}`),
    make("span", { className: "soft file", title: each.name }, each.name.split(/[\\/]/).pop() ?? ""),
    make("span", { className: "soft" }, place),
  );
  return make("figure", { tabIndex: 0 }, preview, caption);
}

/** @param {HTMLElement} gallery @param {Case[]} cases */
function show(gallery, cases) {
  gallery.replaceChildren();
  for (const each of cases) gallery.append(figure(each));
}

show(
  byId("mistakes"),
  data.mistakes.map((at) => data.cases[at]),
);

byId("confusion").addEventListener("click", (event) => {
  const cell = /** @type {Element} */ (event.target).closest("button");
  if (!cell) return;
  const [truth, label] = [cell.dataset.row, cell.dataset.column].map((at) => data.names[Number(at)]);
  byId("cell-title").textContent = `Truth: ${truth ?? "no action"}. Label: ${label ?? "none"}`;
  show(
    byId("cell-cases"),
    data.cases.filter((each) => each.truth === truth && each.label === label),
  );
  byId("cell", HTMLDialogElement).showModal();
});
