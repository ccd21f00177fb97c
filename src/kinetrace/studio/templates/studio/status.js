// The header's account of saving, analysing and learning.
import { byId } from "common/dom.js";
import { counted } from "common/format.js";
import { ask } from "studio/api.js";

/** @import { Sync, Work } from "studio/sync.js" */

/** @param {HTMLElement} element @param {string} text */
function say(element, text) {
  if (element.textContent !== text) element.textContent = text; // A screen reader speaks each replacement.
}

/** @param {Work} work */
function analysisText({ analysed, waiting, inWork, progress, paused, problem }) {
  if (problem) return "Analysis failed";
  if (paused) return `Stopped at ${analysed} of ${analysed + waiting}`;
  if (progress && !inWork) return "Preparing the analysis";
  return `Analysed ${analysed} of ${analysed + waiting}`;
}

/** @param {Sync} sync */
export function bindStatus(sync) {
  /** @type {string | null} */
  let workProblem = null;

  function drawSaving() {
    const { outbox, trouble } = sync;
    const state = !outbox.length ? "Saved" : trouble ? "Not saved" : "Saving…";
    say(byId("saved"), state);
    byId("saved").dataset.state = state;
    const unsaved = outbox.length ? `${counted(outbox.length, "edit")} not saved yet, and kept in this browser. ` : "";
    byId("alarm").hidden = !(trouble || workProblem);
    say(byId("alarm"), trouble ? unsaved + trouble : (workProblem ?? ""));
  }
  sync.saving.listen(drawSaving);

  sync.worked.listen((work) => {
    const { analysed, waiting, inWork, progress, paused, problem, learning, model } = work;
    const [stage, done, total] = progress ?? ["", 0, 1];
    const share = done / (total || 1);
    workProblem = problem;
    Object.assign(byId("analysis"), { hidden: !waiting, title: stage });
    say(byId("analysis-text"), analysisText(work));
    byId("analysis-bar", HTMLProgressElement).value =
      progress && !inWork ? share : (analysed + inWork * share) / (analysed + waiting || 1);
    say(byId("pause"), problem ? "Try again" : paused ? "Resume" : "Stop");
    byId("pause").onclick = () => ask("pause", !(paused || problem));
    say(byId("learning"), learning && analysed ? "Learning…" : model ? "Model up to date" : "No model yet");
    Object.assign(byId("learning"), { title: work.advice ?? "" }).dataset.model = model;
  });
}
