// Short messages at the foot of the page.
import { byId, make } from "common/dom.js";
import { Refusal } from "editor/store.js";

const SHOWN_MILLISECONDS = 4000;

/** A `problem` stays for longer. @param {string} text */
export function notify(text, problem = false) {
  const notice = make("div", { className: problem ? "notice problem" : "notice" }, text);
  show(notice);
  setTimeout(() => notice.remove(), SHOWN_MILLISECONDS * (problem ? 3 : 1));
}

/** A question that holds up nothing, and stays until it is answered. @param {string} text @param {Record<string, () => void>} answers */
export function ask(text, answers) {
  const question = make("div", { className: "notice question" }, text);
  for (const [answer, act] of Object.entries(answers)) {
    const onclick = () => {
      question.remove();
      act();
    };
    question.append(make("button", { className: "plain", onclick }, answer));
  }
  show(question);
}

/** @param {HTMLElement} notice */
function show(notice) {
  const shelf = byId("notices");
  shelf.replaceChildren(...shelf.querySelectorAll(".question"), notice);
  // As a popover that is shown anew, it lies above any open dialog.
  shelf.togglePopover(false);
  shelf.togglePopover(true);
}

/** A `Refusal` may be thrown from any handler, and is shown to the person. */
export function showRefusals() {
  /** @param {Event} event @param {unknown} error */
  const refuse = (event, error) => {
    if (!(error instanceof Refusal)) return;
    event.preventDefault();
    notify(error.message, true);
  };
  addEventListener("error", (event) => refuse(event, event.error));
  addEventListener("unhandledrejection", (event) => refuse(event, event.reason));
}
