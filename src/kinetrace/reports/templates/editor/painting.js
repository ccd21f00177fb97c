// Paints one lane of the timeline on its canvas. Only what is in view is painted, so ten hours cost what a minute does.
import { clock, percent } from "common/format.js";

/** @import { Curves, Segment, Span } from "editor/types.js" */

const RULER_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
const RULER_PIXELS = 90;
const UNKNOWN = 255;
// Segments narrower than this are plain strokes.
const DETAIL_PIXELS = 5;
const INSTANT_PIXELS = 10;

/** @typedef {Record<"ink" | "soft" | "line" | "card" | "accent" | "wrong", string>} Theme */

/** @returns {Theme} */
export function currentTheme() {
  const style = getComputedStyle(document.documentElement);
  const [ink, soft, line, card, accent, wrong] = ["ink", "soft", "line", "card", "accent", "wrong"].map((name) =>
    style.getPropertyValue(`--${name}`),
  );
  return { ink, soft, line, card, accent, wrong };
}

/** @type {WeakMap<Uint8Array, Uint8Array>} */
const halves = new WeakMap();

/** The higher of each two successive probabilities. @param {Uint8Array} values */
function halved(values) {
  let half = halves.get(values);
  if (half) return half;
  half = new Uint8Array(Math.ceil(values.length / 2));
  for (let at = 0; at < values.length; at++) half[at >> 1] = Math.max(half[at >> 1], values[at] % UNKNOWN);
  halves.set(values, half);
  return half;
}

export class Painter {
  /** Clears the canvas. @param {HTMLCanvasElement} canvas @param {Span} view @param {Theme} theme */
  constructor(canvas, view, theme) {
    this.view = view;
    this.theme = theme;
    this.width = Math.max(1, canvas.clientWidth);
    this.height = canvas.clientHeight;
    const [width, height] = [this.width, this.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.pen.reset();
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = "11px system-ui, sans-serif";
    this.pen.textBaseline = "middle";
  }

  /** @param {number} time */
  x(time) {
    return ((time - this.view.start) / (this.view.end - this.view.start)) * this.width;
  }

  /** @param {Span} span */
  shows({ start, end }) {
    return end >= this.view.start && start <= this.view.end;
  }

  /** @param {Span[]} spans In order. @param {string} colour */
  bands(spans, colour, alpha = 1, top = 0, height = this.height - top) {
    Object.assign(this.pen, { fillStyle: colour, globalAlpha: alpha });
    let [left, right] = [-1, -1];
    for (const span of spans) {
      if (!this.shows(span)) continue;
      const start = Math.max(this.x(span.start), 0);
      if (start > right + 1) {
        this.pen.fillRect(left, top, right - left, height);
        left = start;
      }
      right = Math.max(right, start + 1, Math.min(this.x(span.end), this.width));
    }
    this.pen.fillRect(left, top, right - left, height);
    this.pen.globalAlpha = 1;
  }

  /** @param {Span[]} spans @param {number} top @param {number} height */
  hatch(spans, top, height) {
    const { pen } = this;
    pen.save();
    pen.beginPath();
    for (const { start, end } of spans) pen.rect(this.x(start), top, this.x(end) - this.x(start), height);
    pen.clip();
    pen.beginPath();
    for (let x = 0; x < this.width + height; x += 6) {
      pen.moveTo(x, top);
      pen.lineTo(x - height, top + height);
    }
    Object.assign(pen, { strokeStyle: this.theme.soft, globalAlpha: 0.6 }).stroke();
    pen.restore();
  }

  ruler() {
    const { pen, view, theme } = this;
    const step = RULER_STEPS.find((seconds) => this.x(view.start + seconds) >= RULER_PIXELS) ?? view.end;
    pen.fillStyle = theme.soft;
    for (let count = Math.floor(view.start / step); count * step <= view.end; count++) {
      const x = Math.round(this.x(count * step));
      pen.fillRect(x, this.height - 14, 1, 14);
      pen.fillText(clock(count * step, step < 1 ? 1 : 0), x + 5, this.height - 9);
    }
  }

  /**
   * The highest probability within each pixel, rising from the foot of the lane.
   * @param {Curves} curves @param {string} action @param {string} colour @param {number} height
   */
  curve({ stepSeconds, byAction }, action, colour, height) {
    const [all, { pen, view }] = [byAction.get(action), this];
    if (!all) return;
    let [values, step] = [all, stepSeconds];
    for (; (view.end - view.start) / step > this.width; step *= 2) values = halved(values);
    const [first, stop] = [Math.floor(view.start / step), Math.min(values.length, Math.ceil(view.end / step))];
    /** @param {number} at */
    const y = (at) => this.height - ((values[at] % UNKNOWN) / (UNKNOWN - 1)) * height;
    pen.beginPath();
    pen.moveTo(this.x(first * step), this.height);
    pen.lineTo(this.x(first * step), y(first));
    for (let at = first; at < stop; at++) pen.lineTo(this.x((at + 0.5) * step), y(at));
    pen.lineTo(this.x(stop * step), y(stop - 1));
    pen.lineTo(this.x(stop * step), this.height);
    Object.assign(pen, { fillStyle: colour, globalAlpha: 0.42 });
    pen.fill();
    pen.globalAlpha = 1;
  }

  /**
   * Labels are solid, and predictions are outlined.
   * @param {Segment[]} segments In order. @param {string} colour @param {number} top @param {number} height
   */
  segments(segments, colour, top, height) {
    const { pen } = this;
    const shown = segments.filter((each) => this.shows(each));
    const crowded = shown.length > this.width / DETAIL_PIXELS;
    /** @param {Segment} each */
    const isNarrow = (each) =>
      each.start === each.end ? crowded : this.x(each.end) - this.x(each.start) < DETAIL_PIXELS;
    const narrow = Map.groupBy(shown.filter(isNarrow), (each) => each.kind === "prediction");
    for (const [predicted, own] of narrow) this.bands(own, colour, predicted ? 0.45 : 1, top, height);
    for (const each of shown.filter((each) => !isNarrow(each))) {
      this.#trace(each, top, height);
      Object.assign(pen, {
        fillStyle: colour,
        strokeStyle: colour,
        globalAlpha: each.kind === "prediction" ? 0.16 : 1,
      });
      pen.fill();
      pen.globalAlpha = 1;
      if (each.kind !== "prediction") continue;
      pen.setLineDash(each.start < each.end ? [4, 2] : []);
      pen.stroke();
      const left = Math.max(this.x(each.start), 0);
      pen.fillStyle = this.theme.ink;
      if (this.x(each.end) - left > 38) pen.fillText(percent(each.confidence), left + 5, top + height / 2 + 1);
    }
    pen.setLineDash([]);
  }

  /** @param {Span} span @param {number} top @param {number} height */
  outline(span, top, height) {
    this.#trace(span, top, height, 1);
    Object.assign(this.pen, { strokeStyle: this.theme.ink, lineWidth: 2 });
    this.pen.stroke();
    this.pen.lineWidth = 1;
  }

  /** A bar or, for an instant, a diamond. @param {Span} span @param {number} top @param {number} height */
  #trace({ start, end }, top, height, margin = 0) {
    const { pen } = this;
    const [left, right] = [Math.max(this.x(start), -20), Math.min(this.x(end), this.width + 20)];
    pen.beginPath();
    if (start < end)
      return pen.roundRect(
        left + 0.5 - margin,
        top + 0.5 - margin,
        right - left - 1 + 2 * margin,
        height - 1 + 2 * margin,
        3,
      );
    const [middle, radius] = [top + height / 2, Math.min(height / 2, INSTANT_PIXELS) + margin];
    for (const [x, y] of [
      [0, -1],
      [0.7, 0],
      [0, 1],
      [-0.7, 0],
    ])
      pen.lineTo(left + x * radius, middle + y * radius);
    pen.closePath();
  }
}
