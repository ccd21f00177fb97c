// Draws each subject's box on the picture. Clicking one chooses that subject.
import { byId, makeSvg } from "common/dom.js";
/** @import { Session } from "editor/session.js" */
/** @import { Boxes } from "editor/types.js" */

/**
 * Makes a drawing lie exactly over the video, in its pixels. Returns how many of those a pixel of the screen is.
 * @param {SVGSVGElement} drawing @param {{ width: number, height: number }} size
 */
export function fitToPicture(drawing, { width, height }) {
  drawing.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const unit = Math.max(width / (drawing.clientWidth || 1), height / (drawing.clientHeight || 1));
  drawing.style.setProperty("--unit", `${unit}px`);
  return unit;
}

/** @param {Boxes["subjects"][number]} subject @param {number} step @returns {number[] | null} Left, top, width and height. */
function boxAt({ region, path }, step) {
  if (!path) return region;
  const first = 3 * Math.floor(step);
  const [before, after] = [path.slice(first, first + 3), path.slice(first + 3, first + 6)];
  if (!before[2]) return null;
  const [x, y, side] = before.map((value, at) => (after[2] ? value + (after[at] - value) * (step % 1) : value));
  const [left, top] = [Math.max(x - side / 2, region[0]), Math.max(y - side / 2, region[1])];
  const [right, bottom] = [
    Math.min(x + side / 2, region[0] + region[2]),
    Math.min(y + side / 2, region[1] + region[3]),
  ];
  return right > left && bottom > top ? [left, top, right - left, bottom - top] : null;
}

/** @param {Session} session */
export function bindBoxes(session) {
  const drawing = byId("boxes", SVGSVGElement);
  let unit = 1;

  function draw() {
    const { boxes, media, time, subject } = session;
    if (typeof boxes === "string" || !media) return drawing.replaceChildren();
    const doubted = boxes.contacts
      .filter(({ start, end }) => start <= time && time <= end)
      .flatMap(({ first, second }) => [first, second]);
    const shapes = boxes.subjects.flatMap((each) => {
      const box = boxAt(each, time / boxes.stepSeconds);
      if (!box) return [];
      const [x, y, width, height] = box;
      const name = makeSvg(
        "text",
        { x: Math.max(x, 0) + 5 * unit, y: Math.max(y, 0) + 15 * unit },
        each.name + (doubted.includes(each.name) ? "?" : ""),
      );
      return makeSvg(
        "g",
        { class: each.name === subject ? "chosen" : "", "data-name": each.name },
        makeSvg("rect", { x, y, width, height }),
        name,
      );
    });
    drawing.replaceChildren(...shapes);
  }

  drawing.onpointerdown = (event) => {
    const name = /** @type {Element} */ (event.target).closest("g")?.dataset.name;
    if (session.video && name) session.visit(session.video, name);
  };
  new ResizeObserver(() => session.redraw()).observe(byId("screen"));
  session.moved.listen(draw);
  session.changed.listen(() => {
    if (session.media && session.video?.subjects.length) unit = fitToPicture(drawing, session.media.playback);
    const note = typeof session.boxes === "string" ? session.boxes : "";
    Object.assign(byId("boxes-note"), { textContent: note, hidden: !note });
    draw();
  });
}
