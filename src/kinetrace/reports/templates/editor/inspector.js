// The panel beside the picture: the chosen segment, and what has been watched.
import { byId, setOptions } from "common/dom.js";
import { clock, counted, percent } from "common/format.js";
import { secondsIn } from "editor/spans.js";

/** @import { Labelling } from "editor/labelling.js" */
/** @import { Segment } from "editor/types.js" */

const EDGES = /** @type {const} */ (["start", "end"]);

/** @param {Labelling} labelling */
export function bindInspector(labelling) {
  const { session } = labelling;
  const action = byId("label", HTMLSelectElement);
  /** The segment whose times the fields show. What is typed goes to it, whatever is chosen by then. @type {Segment | null} */
  let shown = null;

  for (const edge of EDGES) {
    const field = byId(edge, HTMLInputElement);
    field.onfocus = () => drawChosen(true);
    field.onkeydown = (event) => {
      if (event.key === "Enter") field.blur();
    };
    field.onblur = () => {
      const time = field.valueAsNumber;
      session.redraw();
      if (!shown || Number.isNaN(time) || time === shown[edge]) return;
      labelling.change(shown, shown.start === shown.end ? { start: time, end: time } : { [edge]: time });
      shown = session.chosen;
      if (shown) session.reveal(shown);
    };
  }
  action.onchange = () => {
    action.blur();
    if (session.chosen) labelling.change(session.chosen, { action: action.value });
  };

  function drawChosen(entering = false) {
    const { chosen, store } = session;
    if (!entering && EDGES.some((edge) => document.activeElement === byId(edge))) return;
    shown = chosen;
    const titles = { label: "Your label", watched: "Watched", ignored: "Undecided", none: "Nothing chosen" };
    byId("state").textContent =
      chosen?.kind === "prediction" ? `Predicted, ${percent(chosen.confidence)} sure` : titles[chosen?.kind ?? "none"];
    byId("chosen").dataset.kind = chosen?.kind ?? "none";
    byId("delete-text").textContent = chosen?.kind === "prediction" ? "Reject" : "Remove";
    setOptions(
      action,
      store.actions.map(({ id, name }) => [id, name]),
    );
    action.value = chosen?.action ?? "";
    for (const edge of EDGES) {
      const [field, text] = [byId(edge, HTMLInputElement), String(chosen?.[edge] ?? "")];
      if (field.value !== text) field.value = text;
    }
  }

  function drawWatching() {
    const { pending } = labelling;
    const predictions = labelling.predictionsIn(pending).length;
    const what = session.stretch ? "of this stretch" : "played";
    const amount = `${clock(secondsIn(pending))} ${what}, not yet marked.`;
    const effect = predictions
      ? `“Watched” rejects ${counted(predictions, "prediction")}.`
      : "Are all its actions labelled?";
    byId("watching").textContent = pending.length
      ? `${amount} ${effect}`
      : "Watched time without a label teaches that nothing happens.";
  }

  session.changed.listen(() => {
    drawChosen();
    drawWatching();
  });
  session.moved.listen(() => session.media?.player.playing && drawWatching());
}
