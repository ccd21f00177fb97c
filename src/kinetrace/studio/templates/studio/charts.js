// Small line charts.
import { makeSvg } from "common/dom.js";

const [WIDTH, HEIGHT] = [420, 190];
const MARGIN = { left: 38, right: 20, top: 10, bottom: 36 };

/**
 * @typedef {{ points: [x: number, y: number][], colour: string, faint?: boolean, name: string }} Line
 * @typedef {{ most: number, ticks: number[], text: (value: number) => string }} Axis It starts at zero.
 */

/** @param {Line[]} lines @param {Axis} across @param {Axis} up @param {string} caption @param {number} [marked] A place across. */
export function lineChart(lines, across, up, caption, marked) {
  /** @param {number} value */
  const x = (value) => MARGIN.left + (value / across.most) * (WIDTH - MARGIN.left - MARGIN.right);
  /** @param {number} value */
  const y = (value) => HEIGHT - MARGIN.bottom - (value / up.most) * (HEIGHT - MARGIN.top - MARGIN.bottom);
  const grid = up.ticks.flatMap((tick) => [
    makeSvg("line", { x1: x(0), x2: x(across.most), y1: y(tick), y2: y(tick), class: "grid" }),
    makeSvg("text", { x: x(0) - 6, y: y(tick) + 4, "text-anchor": "end" }, up.text(tick)),
  ]);
  const ticks = across.ticks.map((tick) =>
    makeSvg("text", { x: x(tick), y: y(0) + 15, "text-anchor": "middle" }, across.text(tick)),
  );
  const drawn = lines.map(({ points, colour, faint, name }) =>
    makeSvg(
      "g",
      { stroke: colour, fill: colour, class: faint ? "line faint" : "line" },
      makeSvg("title", {}, name),
      makeSvg("polyline", { points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") }),
      ...points.map(([a, b]) => makeSvg("circle", { cx: x(a), cy: y(b), r: faint ? 0 : 2 })),
    ),
  );
  const mark =
    marked === undefined
      ? []
      : [makeSvg("line", { x1: x(marked), x2: x(marked), y1: y(0), y2: y(up.most), class: "mark" })];
  const title = makeSvg("text", { x: x(across.most / 2), y: HEIGHT - 3, "text-anchor": "middle" }, caption);
  return makeSvg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, class: "chart", role: "img", "aria-label": caption },
    ...grid,
    ...ticks,
    ...mark,
    ...drawn,
    title,
  );
}
