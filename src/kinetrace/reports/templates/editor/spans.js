// Set operations on stretches of time.
/** @import { Span } from "editor/types.js" */

const SEEN_AROUND_INSTANT = 0.3;

/** @param {Span} one @param {Span} other */
export const byTime = (one, other) => one.start - other.start || one.end - other.end;

/** @param {number} time */
export const toMilliseconds = (time) => Math.round(1000 * time) / 1000;

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** @param {Span[]} spans */
export const secondsIn = (spans) => spans.reduce((sum, { start, end }) => sum + end - start, 0);

/**
 * Sorted, with those that overlap made one.
 * @param {Span[]} spans
 * @param {boolean} [joinTouching] False for events, of which two can follow each other at once.
 */
export function union(spans, joinTouching = true) {
  /** @type {Span[]} */
  const joined = [];
  for (const { start, end } of spans.toSorted(byTime)) {
    const last = joined.at(-1);
    if (last && (start < last.end || start === last.start || (joinTouching && start === last.end))) {
      last.end = Math.max(last.end, end);
    } else joined.push({ start, end });
  }
  return joined;
}

/**
 * Those of some sorted, separate spans that overlap or touch a span.
 * @template {Span} T
 * @param {T[]} spans
 * @param {Span} span
 */
export function touching(spans, { start, end }) {
  let [first, above] = [0, spans.length];
  while (first < above) {
    const middle = (first + above) >> 1;
    if (spans[middle].end < start) first = middle + 1;
    else above = middle;
  }
  let stop = first;
  while (stop < spans.length && spans[stop].start <= end) stop++;
  return spans.slice(first, stop);
}

/** The parts of a span that lie in some sorted, separate spans. @param {Span} span @param {Span[]} spans */
export function within(span, spans) {
  const parts = [];
  for (const other of touching(spans, span)) {
    const [start, end] = [Math.max(other.start, span.start), Math.min(other.end, span.end)];
    if (start < end) parts.push({ start, end });
  }
  return parts;
}

/** What is left of a span, or an instant, beside some sorted, separate holes. @param {Span} span @param {Span[]} holes */
export function outside(span, holes) {
  if (span.start === span.end) return touching(holes, span).length ? [] : [{ start: span.start, end: span.end }];
  const inner = within(span, holes);
  if (!inner.length) return [{ start: span.start, end: span.end }];
  const starts = [span.start, ...inner.map((hole) => hole.end)];
  return starts
    .map((start, at) => ({ start, end: inner[at]?.start ?? span.end }))
    .filter(({ start, end }) => start < end);
}

/** @param {Span[]} spans @param {Span[]} holes Sorted and separate. */
export const without = (spans, holes) => (holes.length ? spans.flatMap((span) => outside(span, holes)) : spans);

/** The time that somebody saw in judging an event. @param {Span} event @param {number} duration @returns {Span} */
export function seenWith({ start, end }, duration) {
  if (start < end) return { start, end };
  return {
    start: toMilliseconds(Math.max(0, start - SEEN_AROUND_INSTANT)),
    end: toMilliseconds(Math.min(duration, end + SEEN_AROUND_INSTANT)),
  };
}
