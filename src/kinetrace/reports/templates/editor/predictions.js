// Which time a person has checked, and which predictions are therefore still to review.
// The table of results follows the same rule, in timeline/overriding.py.
import { byTime, outside, secondsIn, seenWith, touching, union, within, without } from "editor/spans.js";

/** @import { Mark, Prediction } from "editor/types.js" */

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
  const seen = seenSpans(marks, duration);
  const left = [...Map.groupBy(predictions, (each) => each.action)].flatMap(([action, own]) => {
    const labels = union(
      marks.filter((mark) => mark.kind === "label" && mark.action === action),
      false,
    );
    const undecided = union(marks.filter((mark) => mark.kind === "ignored" && (mark.action ?? action) === action));
    const checked = union([...without(seen, undecided), ...labels]);
    return own.flatMap((prediction) => {
      const { start, end } = prediction;
      const near = { start: start - SAME_INSTANT_SECONDS, end: end + SAME_INSTANT_SECONDS };
      if (start === end && touching(labels, near).length) return [];
      const overlapped = within(prediction, labels);
      return outside(prediction, checked).flatMap((rest) => {
        const continues = touching(overlapped, rest);
        const needed = continues.length && !within(rest, undecided).length ? secondsIn(overlapped) : 0;
        const whole = rest.start === start && rest.end === end;
        return whole || rest.end - rest.start > Math.max(SLIVER_SECONDS, needed)
          ? [{ ...prediction, ...rest, continues }]
          : [];
      });
    });
  });
  return left.sort(byTime);
}
