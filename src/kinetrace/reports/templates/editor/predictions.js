// Which time a person has checked, and which predictions are therefore still to review.
// The table of results follows the same rule, in timeline/overriding.py.
import { byTime, outside, secondsIn, seenWith, touching, union, within, without } from "editor/spans.js";

/** @import { Mark, Prediction, Span } from "editor/types.js" */

const SLIVER_SECONDS = 0.3;
const SAME_INSTANT_SECONDS = 0.5;

/** The watched time with that of the labels. @param {Mark[]} marks @param {number} duration */
export const seenSpans = (marks, duration) =>
  union(marks.filter((mark) => mark.kind !== "ignored").map((mark) => seenWith(mark, duration)));

/** The time in which every action is decided. @param {Mark[]} marks @param {number} duration */
export const checkedSpans = (marks, duration) =>
  without(seenSpans(marks, duration), union(marks.filter((mark) => mark.kind === "ignored")));

/**
 * What is left of the predictions where the person has not decided, in order of time.
 * @template {Prediction} T
 * @param {T[]} predictions
 * @param {Mark[]} marks
 * @param {number} duration
 */
export function unreviewed(predictions, marks, duration) {
  if (!predictions.length) return [];
  const [seen, byAction] = [seenSpans(marks, duration), Map.groupBy(marks, (mark) => mark.action)];
  const commonlyIgnored = byAction.get(null)?.filter((mark) => mark.kind === "ignored") ?? [];
  /** @type {Map<string, { labels: Span[], undecided: Span[] }>} */
  const said = new Map();
  /** @type {T[]} */
  const left = [];
  for (const prediction of predictions) {
    const { action, start, end } = prediction;
    let own = said.get(action);
    if (!own) {
      const kinds = Object.groupBy(byAction.get(action) ?? [], (mark) => mark.kind);
      own = {
        labels: union(kinds.label ?? [], false),
        undecided: union([...(kinds.ignored ?? []), ...commonlyIgnored]),
      };
      said.set(action, own);
    }
    const near = { start: start - SAME_INSTANT_SECONDS, end: end + SAME_INSTANT_SECONDS };
    if (start === end && touching(own.labels, near).length) continue;
    const seenHere = touching(seen, prediction);
    if (!seenHere.length) {
      left.push(prediction);
      continue;
    }
    const overlapped = within(prediction, own.labels);
    for (const rest of outside(prediction, union([...without(seenHere, own.undecided), ...overlapped]))) {
      const continues = touching(overlapped, rest);
      const needed = continues.length && !within(rest, own.undecided).length ? secondsIn(overlapped) : 0;
      const whole = rest.start === start && rest.end === end;
      if (whole || rest.end - rest.start > Math.max(SLIVER_SECONDS, needed))
        left.push({ ...prediction, ...rest, continues });
    }
  }
  return left.sort(byTime);
}
