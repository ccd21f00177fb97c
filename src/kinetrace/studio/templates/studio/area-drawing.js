// Drawing, moving and reshaping regions and zones on the picture.
import { byId, makeSvg } from "common/dom.js";
import { fitToPicture } from "editor/boxes.js";
import { onDrag } from "editor/gestures.js";
import { clamp } from "editor/spans.js";
import { newId } from "editor/store.js";
import { areasOf, freeName } from "studio/areas.js";

/** @import { Session } from "editor/session.js" */
/** @import { Area } from "studio/areas.js" */

/** @typedef {[x: number, y: number]} Point In pixels of the video. */

const MIN_SIDE = 16;
const HANDLE_PIXELS = 5;

/** @param {Point} one @param {Point} other @returns {Point[]} */
const rectangle = ([left, top], [right, bottom]) => [
  [left, top],
  [right, top],
  [right, bottom],
  [left, bottom],
];

/** @param {Area} area */
const cornersOf = (area) =>
  area.kind === "zone" ? area.points : rectangle([area.x, area.y], [area.x + area.width, area.y + area.height]);

/** @param {Point[]} points */
function bounds(points) {
  const [xs, ys] = [points.map(([x]) => x), points.map(([, y]) => y)];
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

/** @param {Area} area @param {Point[]} points @returns {Area} */
const reshaped = (area, points) => (area.kind === "zone" ? { ...area, points } : { ...area, ...bounds(points) });

export class AreaDrawing {
  /** Whether areas can be changed, and what a drag on the picture draws. @type {"off" | "move" | Area["kind"]} */
  tool = "off";
  /** The area that is being dragged, or whose corners are being clicked. @type {Area | null} */
  #draft = null;
  /** @type {Point[]} */
  #clicked = [];
  #unit = 1;
  #drawing = byId("areas", SVGSVGElement);

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    session.changed.listen(() => this.#draw());
    onDrag(this.#drawing, (event) => (this.tool === "move" ? this.#grab(event) : this.#begin(event)));
    addEventListener("keydown", (event) => {
      if (event.key === "Escape" && this.tool !== "off") this.use("move");
    });
  }

  /** @param {AreaDrawing["tool"]} tool */
  use(tool) {
    [this.tool, this.#draft, this.#clicked] = [tool, null, []];
    this.session.redraw();
  }

  /** @param {Area["kind"]} kind */
  #areas(kind) {
    return areasOf(this.session.store, kind, this.session.video?.id ?? "");
  }

  /** @param {PointerEvent} event @returns {Point} */
  #pointAt({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.#drawing.getScreenCTM()?.inverse());
    const { width, height } = this.session.media?.playback ?? { width: 0, height: 0 };
    return [Math.round(clamp(x, 0, width)), Math.round(clamp(y, 0, height))];
  }

  /** @param {Area | null} area */
  #preview(area) {
    this.#draft = area;
    this.session.redraw();
  }

  /** One that is too small is taken for a slip. @param {string} verb */
  #keep(verb) {
    const area = this.#draft;
    const { width, height } = bounds(area ? cornersOf(area) : [[0, 0]]);
    if (area && Math.min(width, height) >= (area.kind === "zone" ? 2 : MIN_SIDE))
      this.session.store.put(`${verb} the ${area.kind} ${area.name}`, area);
    this.use("move");
  }

  /** A drag makes a box. Clicks make the corners of a zone, until the first or the last is clicked again. @param {PointerEvent} down */
  #begin(down) {
    if (this.tool === "off" || this.tool === "move" || !this.session.media) return null;
    const [start, others] = [this.#pointAt(down), this.#areas(this.tool)];
    const common = {
      id: newId(),
      name: freeName(this.tool === "zone" ? "zone" : "arena", others),
      video: others[0]?.video ?? null,
    };
    /** @type {Area} */
    const blank =
      this.tool === "zone"
        ? { kind: "zone", ...common, points: [] }
        : { kind: "region", ...common, ...bounds([start]), turn: 0, flip: false };
    /** @param {Point | undefined} point */
    const isNear = (point) =>
      point && Math.hypot(point[0] - start[0], point[1] - start[1]) < 2 * HANDLE_PIXELS * this.#unit;
    let dragged = false;
    return {
      move: (/** @type {PointerEvent} */ event) => {
        dragged ||= !this.#clicked.length && !isNear(this.#pointAt(event));
        if (dragged) this.#preview(reshaped(blank, rectangle(start, this.#pointAt(event))));
      },
      end: (/** @type {boolean} */ completed) => {
        if (!completed) return this.use("move");
        if (dragged || (this.#clicked.length > 2 && (isNear(this.#clicked[0]) || isNear(this.#clicked.at(-1)))))
          return this.#keep("Draw");
        if (blank.kind !== "zone" || isNear(this.#clicked.at(-1))) return;
        this.#clicked.push(start);
        this.#preview(reshaped(blank, [...this.#clicked]));
      },
    };
  }

  /** @param {PointerEvent} down */
  #grab(down) {
    const target = /** @type {SVGElement} */ (down.target);
    const area = [...this.#areas("region"), ...this.#areas("zone")].find(
      ({ id }) => id === target.closest("g")?.dataset.id,
    );
    if (!area || !this.session.media) return null;
    const [start, corners, corner] = [this.#pointAt(down), cornersOf(area), Number(target.dataset.corner)];
    const [box, picture] = [bounds(corners), this.session.media.playback];
    /** @param {Point} point @returns {Point[]} */
    function moved(point) {
      if (corner >= 0) return area?.kind === "zone" ? corners.with(corner, point) : [corners[(corner + 2) % 4], point];
      const right = clamp(point[0] - start[0], -box.x, picture.width - box.x - box.width);
      const down = clamp(point[1] - start[1], -box.y, picture.height - box.y - box.height);
      return corners.map(([x, y]) => [x + right, y + down]);
    }
    return {
      move: (/** @type {PointerEvent} */ event) => this.#preview(reshaped(area, moved(this.#pointAt(event)))),
      end: (/** @type {boolean} */ completed) => (completed ? this.#keep("Move") : this.use("move")),
    };
  }

  #draw() {
    const [{ media }, draft, editing] = [this.session, this.#draft, this.tool !== "off"];
    const shown = [...(editing ? this.#areas("region") : []), ...this.#areas("zone")].filter(
      ({ id }) => id !== draft?.id,
    );
    this.#drawing.dataset.tool = this.tool;
    if (!media || !(editing || shown.length)) return this.#drawing.replaceChildren();
    const unit = fitToPicture(this.#drawing, media.playback);
    this.#unit = unit;
    const shapes = [...shown, ...(draft ? [draft] : [])].map((area) => {
      const corners = cornersOf(area);
      const { x, y, width, height } = bounds(corners);
      const handles = corners.map(([cx, cy], at) =>
        makeSvg("circle", { cx, cy, r: HANDLE_PIXELS * unit, "data-corner": at }),
      );
      const place =
        area.kind === "zone" ? { x: x + width / 2, y: y + height / 2 } : { x: x + 7 * unit, y: y + height - 8 * unit };
      const outline = makeSvg("polygon", { points: corners.join(" ") });
      return makeSvg(
        "g",
        { class: area.kind, "data-id": area.id },
        outline,
        makeSvg("text", place, area.name),
        ...(editing ? handles : []),
      );
    });
    this.#drawing.replaceChildren(...shapes);
  }
}
