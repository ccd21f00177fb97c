// The ethogram of all videos, the table, and the exports.
import { button, byId, dot, download, make, setOptions } from "common/dom.js";
import { clock, counted, portion } from "common/format.js";
import { currentTheme, Painter } from "editor/painting.js";
import { secondsIn, without } from "editor/spans.js";
import { ask, request } from "studio/api.js";

/** @import { Session } from "editor/session.js" */
/** @import { Span } from "editor/types.js" */
/** @import { Sync } from "studio/sync.js" */

/**
 * See results.py.
 * @typedef {{ video: string, subject: string | null, label: string, count: number | null, total: number | null,
 *   mean: number | null, latency: number | null, duration: number | null, observed: number,
 *   checked_share: number | null, distance: number | null, unit: string | null }} Row
 * @typedef {{ id: string, video: string, subject: string | null, duration: number | null, checked: [number, number][],
 *   scored: [number, number][], events: (Span & { label: string })[], rows: Row[] }} Result
 */

// More would take the browser seconds to lay out. The exported table has them all.
const MAX_ROWS = 1000;

/** @param {[number, number][]} pairs */
const spansOf = (pairs) => pairs.map(([start, end]) => ({ start, end }));
/** @param {number | null} seconds */
const secondsText = (seconds) => (seconds === null ? "–" : seconds.toFixed(1));
/** @param {{ video: string, subject: string | null }} whose */
const nameOf = ({ video, subject }) => (subject === null ? video : `${video} · ${subject}`);

/** @param {Session} session @param {Sync} sync @param {string} project @param {() => void} showEditor */
export function resultsView(session, sync, project, showEditor) {
  const { store } = session;
  const only = byId("only-action", HTMLSelectElement);
  /** @type {Result[]} */
  let results = [];
  let [shown, loading] = ["", false];
  /** Only the strips that are in view are painted. @type {Map<Element, () => void>} */
  const paints = new Map();
  const watcher = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) paints.get(target)?.();
  });

  /** @param {Result} result @param {number} time */
  async function open({ id, subject }, time) {
    const video = session.videos.find((each) => each.id === id);
    showEditor();
    if (video && (await session.visit(video, subject))) session.seek(time);
  }

  /** @param {Result} result @param {number} longest */
  function stripOf(result, longest) {
    const canvas = make("canvas", { role: "img", ariaLabel: `Ethogram of ${nameOf(result)}` });
    const actions = store.actions.filter(({ name }) => !only.value || name === only.value);
    canvas.onclick = (event) => open(result, (event.offsetX / canvas.clientWidth) * longest);
    paints.set(canvas, () => {
      const painter = new Painter(canvas, { start: 0, end: longest }, currentTheme());
      const [whole, height] = [[{ start: 0, end: result.duration ?? 0 }], painter.height - 8];
      const unscored = without(without(whole, spansOf(result.scored)), spansOf(result.checked));
      painter.bands(whole, painter.theme.soft, 0.12, 2, height);
      painter.hatch(unscored, 2, height);
      painter.bands(spansOf(result.checked), painter.theme.ink, 0.75, height + 3, 2);
      // Each action has a band of its own wherever any two overlap, so that none hides another.
      const shownEvents = result.events.filter(({ label }) => actions.some(({ name }) => name === label));
      const stacked = shownEvents.some((each, at) => at && each.start < shownEvents[at - 1].end - 0.05);
      for (const [at, { name, colour }] of actions.entries()) {
        const band = stacked ? height / actions.length : height;
        painter.bands(
          shownEvents.filter(({ label }) => label === name),
          colour,
          1,
          2 + (stacked ? at * band : 0),
          band,
        );
      }
    });
    watcher.observe(canvas);
    const name = button("", () => open(result, 0), "name");
    Object.assign(name, { title: nameOf(result) }).append(make("bdi", {}, nameOf(result)));
    return make("div", { className: "strip" }, name, canvas);
  }

  /** @param {Row} row */
  function rowOf(row) {
    const colour = store.actions.find(({ name }) => name === row.label)?.colour ?? "gray";
    const names = [
      make("th", { title: nameOf(row) }, make("bdi", {}, nameOf(row))),
      make("td", { className: "text" }, dot(colour), row.label),
    ];
    if (row.count === null)
      return make(
        "tr",
        {},
        ...names,
        make("td", { colSpan: 7, className: "soft note" }, "Not checked, and not scored"),
      );
    const checked = make("span", { className: "meter" }, make("i"), portion(row.checked_share ?? 0));
    checked.style.setProperty("--share", String(row.checked_share));
    const observed = row.observed / (row.duration ?? 1);
    const figures = [
      String(row.count),
      ...[row.total, row.mean, row.latency, ...(byId("distance").hidden ? [] : [row.distance])].map(secondsText),
    ].map((text) => make("td", {}, text));
    return make(
      "tr",
      {},
      ...names,
      ...figures,
      make("td", { className: observed < 0.99 ? "danger" : "" }, portion(observed)),
      make("td", {}, checked),
    );
  }

  function draw() {
    const chosen = only.value;
    setOptions(only, [
      ["", "All actions"],
      ...store.actions.map(({ name }) => /** @type {[string, string]} */ ([name, name])),
    ]);
    only.value = store.actions.some(({ name }) => name === chosen) ? chosen : "";
    const longest = results.reduce((most, { duration }) => Math.max(most, duration ?? 0), 1);
    watcher.disconnect();
    paints.clear();
    byId("strips").replaceChildren(...results.map((result) => stripOf(result, longest)));
    new Painter(byId("strip-ruler", HTMLCanvasElement), { start: 0, end: longest }, currentTheme()).ruler();
    byId("colours").replaceChildren(...store.actions.map(({ colour, name }) => make("span", {}, dot(colour), name)));
    const rows = results.flatMap((result) => result.rows).filter(({ label }) => !only.value || label === only.value);
    const unit = rows.find((row) => row.unit)?.unit;
    Object.assign(byId("distance"), { hidden: !unit, textContent: `Distance (${unit})` });
    byId("export-regions").hidden = !store.all("region").length;
    byId("rows").replaceChildren(...rows.slice(0, MAX_ROWS).map(rowOf));
    byId("more-rows").textContent =
      rows.length > MAX_ROWS
        ? `The first ${MAX_ROWS} of ${counted(rows.length, "row")}. The exported table has all.`
        : "";
    const all = results.reduce((sum, { duration }) => sum + (duration ?? 0), 0);
    const checked = secondsIn(results.flatMap((result) => spansOf(result.checked)));
    const unscored = results.filter((result) => result.rows.some((row) => row.count === null)).length;
    byId("results-summary").textContent =
      `You checked ${clock(checked, 0)} of ${clock(all, 0)}. There your labels count, and elsewhere the model's.${unscored ? ` ${counted(unscored, "recording")} not fully scored.` : ""}`;
  }

  sync.worked.listen(async (work) => {
    const wanted = `${sync.revision} ${work.model} ${session.videos.length} ${work.waiting}`;
    byId("results-learning").hidden = !(work.learning && work.analysed);
    if (byId("results").hidden || loading || shown === wanted) return;
    loading = true;
    try {
      results = await ask("results");
      shown = wanted;
      draw();
    } finally {
      loading = false;
    }
  });
  only.onchange = draw;
  const redraw = () => byId("results").hidden || draw();
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

  for (const each of byId("exports").querySelectorAll("button")) {
    each.onclick = async () => {
      each.disabled = true;
      try {
        await sync.settled();
        download(await (await request(`export/${each.value}`)).blob(), `${project}-${each.value}`);
      } finally {
        each.disabled = false;
      }
    };
  }
  return () => {
    draw();
    sync.wake();
  };
}
