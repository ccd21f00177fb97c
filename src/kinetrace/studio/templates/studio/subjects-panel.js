// The panel that says who is labelled: regions, followed subjects and zones.
import { button, byId, make } from "common/dom.js";
import { tidy } from "editor/actions.js";
import { notify } from "editor/notices.js";
import { clamp } from "editor/spans.js";
import { AreaDrawing } from "studio/area-drawing.js";
import { areasOf, renameArea, setOwnAreas } from "studio/areas.js";

/** @import { Session } from "editor/session.js" */
/** @import { Area } from "studio/areas.js" */

const KINDS = /** @type {const} */ (["region", "zone"]);
const HINTS = {
  off: "",
  move: "",
  region: "Drag a box around one arena.",
  zone: "Drag a box; or click each corner, and then the first again.",
};

/** @param {Session} session */
export function bindSubjectsPanel(session) {
  const [{ store }, drawing] = [session, new AreaDrawing(session)];
  const [follow, overhead, scale] = ["follow", "overhead", "scale"].map((id) => byId(id, HTMLInputElement));
  let shown = "";

  /** @param {Area} area */
  function rowOf(area) {
    const name = make("input", { type: "text", value: area.name, maxLength: 100, ariaLabel: `Name of ${area.name}` });
    name.onchange = () => {
      const typed = name.value;
      name.value = area.name;
      name.blur();
      renameArea(store, area, typed);
    };
    const remove = button(
      "✕",
      () => store.commit(`Remove the ${area.kind} ${area.name}`, [{ before: area, after: null }]),
      "quiet",
    );
    remove.ariaLabel = `Remove ${area.name}`;
    if (area.kind === "zone") return make("div", { className: "row" }, name, remove);
    const turn = button(
      `↻ ${area.turn}°`,
      () => store.put(`Turn ${area.name}`, { ...area, turn: (area.turn + 90) % 360 }),
      "quiet",
    );
    const flip = button("Mirror", () => store.put(`Mirror ${area.name}`, { ...area, flip: !area.flip }), "quiet");
    turn.title = "Turn it for the model, so that all arenas stand alike";
    flip.ariaPressed = String(area.flip);
    return make("div", { className: "row" }, name, turn, flip, remove);
  }

  for (const id of ["open-subjects", "close-subjects"])
    byId(id).onclick = () => drawing.use(drawing.tool === "off" ? "move" : "off");
  for (const kind of KINDS) {
    const own = byId(`own-${kind}s`, HTMLInputElement);
    byId(`draw-${kind}`).onclick = () => drawing.use(drawing.tool === kind ? "move" : kind);
    own.onchange = () => session.video && setOwnAreas(store, kind, session.video.id, own.checked);
  }
  follow.onchange = () => {
    store.put("Change the number of followed subjects", {
      ...store.settings,
      follow: clamp(Math.round(follow.valueAsNumber) || 0, 0, Number(follow.max)),
    });
    if (store.marks.some((mark) => mark.subject !== null))
      notify("Subjects are found afresh. Check that your labels are still with the right ones.", true);
  };
  overhead.onchange = () =>
    store.put("Change whether the camera looks down", { ...store.settings, overhead: overhead.checked });
  scale.onchange = () => store.put("Change the scale", { ...store.settings, scale: tidy(scale.value) || null });
  byId("afresh").onclick = () =>
    store.put("Analyse afresh", { ...store.settings, analysis: store.settings.analysis + 1 });

  session.changed.listen(() => {
    const { settings } = store;
    byId("editor").classList.toggle("arranging", drawing.tool !== "off");
    byId("open-subjects").ariaPressed = String(drawing.tool !== "off");
    Object.assign(byId("drawing-hint"), { textContent: HINTS[drawing.tool], hidden: !HINTS[drawing.tool] });
    if (document.activeElement !== follow) follow.value = String(settings.follow);
    if (document.activeElement !== scale) scale.value = settings.scale ?? "";
    overhead.checked = settings.overhead;
    byId("unfollowed").hidden = settings.follow > 0 || !store.all("zone").length;
    const areas = KINDS.map((kind) => areasOf(store, kind, session.video?.id ?? ""));
    for (const [at, kind] of KINDS.entries()) {
      byId(`draw-${kind}`).ariaPressed = String(drawing.tool === kind);
      Object.assign(byId(`own-${kind}s`), { checked: Boolean(areas[at][0]?.video), disabled: !areas[at].length });
      if (shown !== JSON.stringify(areas)) byId(`${kind}s`).replaceChildren(...areas[at].map(rowOf));
    }
    shown = JSON.stringify(areas);
  });
}
