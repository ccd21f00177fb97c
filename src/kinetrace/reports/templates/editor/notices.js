// Short messages at the foot of the page.
import { byId, make } from "common/dom.js";
import { Refusal } from "editor/store.js";

const SHOWN_MILLISECONDS = 4000;

/** A `problem` stays for longer. @param {string} text */
export function notify(text, problem = false) {
  const notice = make("div", { className: problem ? "notice problem" : "notice" }, text);
  const shelf = byId("notices");
  shelf.replaceChildren(notice);
  // As a popover that is shown anew, it lies above any open dialog.
  shelf.togglePopover(false);
  shelf.togglePopover(true);
  setTimeout(() => notice.remove(), SHOWN_MILLISECONDS * (problem ? 3 : 1));
}

/** A `Refusal` may be thrown from any handler, and is shown to the person. */
export function showRefusals() {
  /** @param {Event} event @param {unknown} error */
  const show = (event, error) => {
    if (!(error instanceof Refusal)) return;
    event.preventDefault();
    notify(error.message, true);
  };
  addEventListener("error", (event) => show(event, event.error));
  addEventListener("unhandledrejection", (event) => show(event, event.reason));
}
