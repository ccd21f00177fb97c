// "Is it good enough yet?": held-out scores, how they grew with the labels, and each action's threshold.
import { byId, dot, make } from "common/dom.js";
import { clock, counted, percent } from "common/format.js";
import { saveAction } from "editor/actions.js";
import { ask } from "studio/api.js";
import { lineChart } from "studio/charts.js";

/** @import { Session } from "editor/session.js" */
/** @import { Action } from "editor/types.js" */
/** @import { Sync } from "studio/sync.js" */

/**
 * See evaluation/held_out.py.
 * @typedef {{ threshold: number, found: number, misses: number, false_alarms: number, false_alarms_per_hour: number }} Point
 * @typedef {{ name: string, events: number, note: string | null, f1: number | null, thresholds: Point[], best_threshold: number | null,
 *   scores: { events: number, found: number, false_alarms: number, precision: number | null, recall: number | null } | null }} Score
 * @typedef {{ seconds: number, frame_accuracy: number | null, mean_f1: number, f1: Record<string, number> }} CurvePoint
 * @typedef {{ unit: string | null, protocol: string, notes: string[], actions: Score[], curve: CurvePoint[] }} Estimate
 */

const SHARES = { most: 1, ticks: [0, 0.25, 0.5, 0.75, 1], text: percent };
// A last doubling of the labels that gained less than this has levelled off.
const SMALL_GAIN = 0.03;

/** @param {number | null | undefined} share */
const shareText = (share) => (share === null || share === undefined ? "–" : percent(share));

/** @param {Session} session @param {Sync} sync */
export function qualityView({ store }, sync) {
  /** @type {Estimate | null} */
  let estimate = null;
  let [chosen, stale, testing] = ["", true, false];
  /** @param {string} name */
  const actionNamed = (name) => store.actions.find((action) => action.name === name);

  async function test() {
    if (testing) return;
    [testing, stale] = [true, false];
    draw();
    try {
      await sync.settled();
      estimate = await ask("estimate");
    } catch (error) {
      stale = true;
      estimate = { unit: null, protocol: /** @type {Error} */ (error).message, notes: [], actions: [], curve: [] };
    }
    testing = false;
    draw();
  }

  /** The table follows the threshold that is set. @param {Score} score */
  function rowOf({ name, events, note, scores, thresholds }) {
    const action = actionNamed(name);
    const point = thresholds.find(({ threshold }) => threshold === action?.threshold);
    const tested = point ?? (scores && { ...scores, misses: scores.events - scores.found });
    const f1 = tested && (2 * tested.found) / (2 * tested.found + tested.misses + tested.false_alarms);
    const title = make("button", { className: "quiet" }, dot(action?.colour ?? "gray"), name);
    const onclick = () => {
      chosen = name;
      draw();
    };
    const bar = make("span", { className: "meter" }, make("i"), shareText(f1));
    bar.style.cssText = `--share: ${f1 ?? 0}; --colour: ${action?.colour ?? "gray"}`;
    const figures = tested
      ? [
          bar,
          String(tested.found),
          String(tested.misses),
          String(tested.false_alarms),
          ...[scores?.recall, scores?.precision, action?.threshold].map(shareText),
        ].map((each) => make("td", {}, each))
      : [make("td", { colSpan: 7, className: "soft note" }, note ?? "")];
    const count = make("td", { title: note ?? "" }, `${events}${tested && note ? "*" : ""}`);
    return make(
      "tr",
      { className: name === chosen ? "chosen" : "", onclick },
      make("th", {}, title),
      count,
      ...figures,
    );
  }

  /** @param {CurvePoint[]} curve @param {boolean} rough */
  function drawGrowth(curve, rough) {
    const [before, last] = curve.slice(-2);
    const lines = Object.keys(last.f1).map((name) => ({
      name,
      colour: actionNamed(name)?.colour ?? "gray",
      faint: name !== chosen,
      points: curve.map(({ seconds, f1 }) => /** @type {[number, number]} */ ([seconds, f1[name]])),
    }));
    const across = {
      most: last.seconds,
      ticks: [0, 0.25, 0.5, 0.75, 1].map((share) => share * last.seconds),
      text: (/** @type {number} */ seconds) => clock(seconds, 0),
    };
    byId("growth").replaceChildren(lineChart(lines, across, SHARES, "Checked video that was learned from"));
    const gain = (last.f1[chosen] ?? 0) - (before.f1[chosen] ?? 0);
    const verdict =
      gain >= SMALL_GAIN
        ? "More labels are likely to help."
        : rough
          ? "Its events are too few to tell whether more would help."
          : "More labels of the same kind may add little.";
    const advice = (last.f1[chosen] ?? 0) > 1 - SMALL_GAIN ? "Only more tested events could show any fault." : verdict;
    byId("growth-text").textContent =
      `“${chosen}” went from ${shareText(before.f1[chosen])} to ${shareText(last.f1[chosen])} as the labels last doubled. ${advice}`;
  }

  /** @param {Score} score @param {Action} action */
  function drawThreshold({ thresholds, best_threshold: best }, action) {
    const most = Math.max(2, ...thresholds.flatMap((point) => [point.misses, point.false_alarms]));
    /** @param {"misses" | "false_alarms"} name @param {string} colour */
    const line = (name, colour) => ({
      name,
      colour,
      points: thresholds.map((point) => /** @type {[number, number]} */ ([point.threshold, point[name]])),
    });
    const up = { most, ticks: [0, Math.round(most / 2), most], text: String };
    const lines = [line("misses", "var(--accent)"), line("false_alarms", "var(--wrong)")];
    byId("errors").replaceChildren(
      lineChart(lines, SHARES, up, "Least confidence of an event", action.threshold ?? undefined),
    );
    const choice = byId("threshold-choice", HTMLSelectElement);
    const options = thresholds.map(({ threshold, misses, false_alarms: alarms }) => {
      const text = `${percent(threshold)}: ${misses} missed, ${counted(alarms, "false alarm")}${threshold === best ? " (fewest errors)" : ""}`;
      return make("option", { value: String(threshold) }, text);
    });
    choice.replaceChildren(make("option", { value: "" }, "None: every event that the model finds"), ...options);
    choice.value = String(action.threshold ?? "");
    choice.onchange = () => saveAction(store, { ...action, threshold: choice.value ? Number(choice.value) : null });
    byId("threshold-title").textContent = `Threshold of “${action.name}”`;
  }

  function draw() {
    const tested = estimate?.actions.filter(({ scores, name }) => scores && actionNamed(name)) ?? [];
    const score =
      tested.find(({ name }) => name === chosen) ?? tested.toSorted((one, other) => other.events - one.events)[0];
    const action = score && actionNamed(score.name);
    chosen = score?.name ?? "";
    byId("test", HTMLButtonElement).disabled = testing;
    byId("testing").hidden = !testing;
    byId("stale").hidden = testing || !stale || !estimate?.unit;
    const accuracy = estimate?.curve.at(-1)?.frame_accuracy;
    const summary = `Tested on labels that the model had not seen: ${estimate?.protocol}.${accuracy ? ` ${percent(accuracy)} of the frames were right.` : ""}`;
    byId("protocol").textContent = estimate?.unit
      ? summary
      : (estimate?.protocol ?? "Testing on labels that the model has not seen…");
    const rough = tested.some(({ note }) => note) ? ["* Rough, since it rests on few events."] : [];
    byId("caveats").replaceChildren(
      ...[...rough, ...(estimate?.notes ?? [])].map((note) => make("p", { className: "soft" }, note)),
    );
    byId("scores").replaceChildren(...(estimate?.actions.map(rowOf) ?? []));
    byId("quality-charts").hidden = !action;
    if (!estimate || !action) return;
    drawGrowth(estimate.curve, score.note !== null);
    drawThreshold(score, action);
  }

  byId("test").onclick = test;
  store.changed.listen((changes) => {
    const cosmetic = changes.every(
      ({ before, after }) => before?.kind === "action" && after?.kind === "action" && before.name === after.name,
    );
    stale ||= !cosmetic;
    if (!byId("quality").hidden) draw();
  });
  sync.worked.listen(({ testing: progress }) => {
    byId("testing", HTMLProgressElement).value = progress ? progress[1] / (progress[2] || 1) : 0;
  });
  return () => (stale ? test() : draw());
}
