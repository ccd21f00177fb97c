// The timeline: an overview, a ruler, the watched time, and for each action a lane of labels above its probability.
import { button, byId, dot, make } from "common/dom.js";
import { portion } from "common/format.js";
import { editAction } from "editor/action-dialog.js";
import { bindLane, bindSeeking, bindWheel } from "editor/gestures.js";
import { currentTheme, Painter } from "editor/painting.js";
import { clamp, secondsIn } from "editor/spans.js";

/** @import { Preview } from "editor/gestures.js" */
/** @import { Recorder } from "editor/recorder.js" */
/** @import { Action, Segment, Span } from "editor/types.js" */

// Lanes share this much of the window's height, within limits in pixels. Any more of them scroll.
const LANES_SHARE = 0.34;
const LANE_PIXELS = { least: 24, most: 44 };
const BAR_SHARE = 0.56;

export class Timeline {
  /** @type {Map<string, { action: Action, row: HTMLElement, canvas: HTMLCanvasElement }>} */
  #lanes = new Map();
  /** @type {Preview | null} */
  #preview = null;
  /** @type {Segment | null} */
  #revealed = null;
  #theme = currentTheme();
  #overview = byId("overview", HTMLCanvasElement);
  #ruler = byId("ruler", HTMLCanvasElement);
  #watched = byId("watched", HTMLCanvasElement);

  /** @param {Recorder} recorder */
  constructor(recorder) {
    const { session } = recorder;
    this.recorder = recorder;
    this.session = session;
    bindSeeking(this.#overview, session, true);
    bindSeeking(this.#ruler, session, false);
    bindWheel(byId("timeline"), this.#ruler, session);
    this.#bind(this.#watched, null);
    session.changed.listen(() => this.#draw());
    session.moved.listen(() => this.#drawPlayhead());
    new ResizeObserver(() => session.redraw()).observe(this.#ruler);
    addEventListener("resize", () => session.redraw());
    matchMedia("(prefers-color-scheme: dark)").onchange = () => {
      this.#theme = currentTheme();
      session.redraw();
    };
  }

  /** @param {HTMLCanvasElement} canvas @param {string | null} action */
  #bind(canvas, action) {
    bindLane(canvas, action, this.recorder.labelling, (preview) => {
      this.#preview = preview;
      this.session.redraw();
    });
  }

  /** @param {Action} action */
  #newLane(action) {
    const canvas = make("canvas", { role: "img", ariaLabel: `Lane of ${action.name}` });
    const name = button("", () => editAction(this.session.store, action), "name");
    const key = button(action.key.toUpperCase() || "·", () => this.recorder.press(action), "key");
    Object.assign(name, { title: `${action.name}: rename, merge, colour or key`, ariaLabel: `Edit ${action.name}` });
    Object.assign(key, {
      title: action.instant ? "Mark an instant" : "Start or stop",
      ariaLabel: `Label ${action.name}`,
    });
    name.append(dot(action.colour), make("span", {}, action.name));
    const row = make("div", { className: "lane" }, make("div", { className: "head" }, name, key), canvas);
    row.style.setProperty("--colour", action.colour);
    this.#bind(canvas, action.id);
    return { action, row, canvas };
  }

  #arrangeLanes() {
    const { actions } = this.session.store;
    const shown = [...this.#lanes.values()];
    const height = clamp(Math.floor((LANES_SHARE * innerHeight) / actions.length), LANE_PIXELS.least, LANE_PIXELS.most);
    byId("lanes").style.setProperty("--height", `${height}px`);
    if (actions.length === shown.length && actions.every((action, at) => action === shown[at].action)) return;
    this.#lanes = new Map(actions.map((action) => [action.id, this.#newLane(action)]));
    byId("lanes").replaceChildren(...[...this.#lanes.values()].map((lane) => lane.row));
  }

  #draw() {
    const { view, chosen, duration, checked } = this.session;
    this.#arrangeLanes();
    Object.assign(byId("timeline").dataset, view);
    byId("watched-share").textContent = portion(secondsIn(checked) / duration);
    if (chosen !== this.#revealed) this.#lanes.get(chosen?.action ?? "")?.row.scrollIntoView({ block: "nearest" });
    this.#revealed = chosen;

    const overview = new Painter(this.#overview, { start: 0, end: duration }, this.#theme);
    overview.bands(checked, this.#theme.accent, 0.75, 4, overview.height - 8);
    if (view.end - view.start < duration) {
      overview.bands([view], this.#theme.ink, 0.12);
      overview.outline(view, 2, overview.height - 4);
    }
    const ruler = new Painter(this.#ruler, view, this.#theme);
    ruler.bands(this.#stretch, this.#theme.wrong, 0.3);
    ruler.bands(this.session.contacts, this.#theme.wrong, 1, ruler.height - 3);
    ruler.ruler();
    this.#drawLanes([...this.#lanes.keys()]);
    this.#drawPlayhead();
  }

  /** @returns {Span[]} */
  get #stretch() {
    return this.session.stretch ? [this.session.stretch] : [];
  }

  #drawWatched() {
    const { view, checked, played, marks, chosen } = this.session;
    const painter = new Painter(this.#watched, view, this.#theme);
    const [top, height] = [4, painter.height - 8];
    painter.bands(this.#stretch, this.#theme.wrong, 0.12);
    painter.bands(played, this.#theme.accent, 0.25, top, height);
    painter.bands(checked, this.#theme.accent, 0.8, top, height);
    painter.bands(
      marks.filter((mark) => mark.kind === "ignored"),
      this.#theme.soft,
      0.45,
      top + height / 3,
      height / 3,
    );
    if (this.#preview?.action === null) painter.outline(this.#preview.span, top, height);
    else if (chosen?.kind === "watched") painter.outline(chosen, top, height);
  }

  /** @param {string[]} actions */
  #drawLanes(actions) {
    const { view, checked, answer, running, chosen, time } = this.session;
    for (const { action, row, canvas } of actions.flatMap((id) => this.#lanes.get(id) ?? [])) {
      const painter = new Painter(canvas, view, this.#theme);
      const bar = Math.round(answer.curves ? BAR_SHARE * painter.height : painter.height - 6);
      const top = answer.curves ? 2 : 3;
      const preview = this.#preview?.action === action.id ? this.#preview : null;
      const since = running.get(action.id);
      painter.bands(checked, this.#theme.accent, 0.07);
      painter.bands(this.#stretch, this.#theme.wrong, 0.12);
      if (answer.curves) painter.curve(answer.curves, action.id, action.colour, painter.height - bar - top - 1);
      painter.segments(
        this.session.lane(action.id).filter((each) => each !== preview?.replaces),
        action.colour,
        top,
        bar,
      );
      const growing =
        since === undefined ? preview?.span : { start: Math.min(since, time), end: Math.max(since, time) };
      if (growing) painter.bands([growing], action.colour, 0.6, top, bar);
      if (preview) painter.outline(preview.span, top, bar);
      else if (chosen?.action === action.id) painter.outline(chosen, top, bar);
      row.classList.toggle("running", since !== undefined);
    }
  }

  #drawPlayhead() {
    const { view, time, running } = this.session;
    const share = (time - view.start) / (view.end - view.start);
    const playhead = byId("playhead");
    playhead.hidden = share < 0 || share > 1;
    playhead.style.translate = `${share * this.#ruler.clientWidth}px`;
    this.#drawWatched();
    if (running.size) this.#drawLanes([...running.keys()]);
  }
}
