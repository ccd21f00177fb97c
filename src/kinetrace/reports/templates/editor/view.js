// Which part of a video the timeline shows.
import { clamp } from "editor/spans.js";

/** @import { Span } from "editor/types.js" */

const CLOSEST_SECONDS = 1;
// A chosen segment is given at least this share of the timeline's width, and this much room to each side.
const MIN_SHARE = 0.006;
const MARGIN_SHARE = 0.05;

/** As near as the video allows. @param {number} start @param {number} length @param {number} duration @returns {Span} */
export function viewFrom(start, length, duration) {
  const shown = clamp(length, Math.min(CLOSEST_SECONDS, duration), duration);
  const first = clamp(start, 0, duration - shown);
  return { start: first, end: first + shown };
}

/**
 * The time `around` stays where it is on the screen.
 * @param {Span} view @param {number} factor @param {number} around @param {number} duration
 */
export function zoomed({ start, end }, factor, around, duration) {
  const length = clamp((end - start) / factor, CLOSEST_SECONDS, duration);
  return viewFrom(around - ((around - start) / (end - start)) * length, length, duration);
}

/** Moved and zoomed no more than it takes to show all of a span. @param {Span} view @param {Span} span @param {number} duration */
export function revealing(view, { start, end }, duration) {
  const now = view.end - view.start;
  const length = clamp(now, (end - start) / (1 - 2 * MARGIN_SHARE), (end - start) / MIN_SHARE || now);
  const fits = length === now && view.start <= start && end <= view.end;
  return fits ? view : viewFrom((start + end - length) / 2, length, duration);
}

/** The page that begins just before a time. @param {Span} view @param {number} time @param {number} duration */
export const pagedTo = ({ start, end }, time, duration) =>
  viewFrom(time - MARGIN_SHARE * (end - start), end - start, duration);
