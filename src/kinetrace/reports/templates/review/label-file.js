// The file that the review page saves and loads: CSV, with a row for each label and each watched or ignored span.
import { nameKey, tidy } from "editor/actions.js";
import { seenSpans } from "editor/predictions.js";
import { byTime, union } from "editor/spans.js";
import { Refusal } from "editor/store.js";

/** @import { Row } from "editor/importing.js" */
/** @import { Store } from "editor/store.js" */
/** @import { Video } from "editor/types.js" */

/**
 * @typedef {object} Wording
 * @property {string} watched
 * @property {string} ignored
 * @property {string} mark It tells `train` that these rows replace earlier labels, and do not add to them.
 * @property {string} guarded The pattern of text that a spreadsheet would not take for text.
 */

const CELL = /(?:"((?:[^"]|"")*)"|([^",\r\n]*))(,|\r\n?|\n|$)/gy;

/** @param {string} text @param {Wording} wording */
const needsGuard = (text, { guarded }) => new RegExp(`^(?:${guarded})`).test(text.replace(/^'+/, ""));

/** @param {Store} store @param {Video[]} videos @param {Wording} wording */
export function labelFile(store, videos, wording) {
  const withSubjects = store.marks.some((mark) => mark.subject !== null);
  /** @param {string} text */
  const cell = (text) => `"${needsGuard(text, wording) ? "'" : ""}${text.replaceAll('"', '""')}"`;
  const lines = videos.flatMap(({ id, name, duration, subjects }) =>
    [...Map.groupBy(store.marksOf(id), (mark) => mark.subject)].flatMap(([subject, marks]) => {
      const labels = marks.filter((mark) => mark.kind === "label");
      const rows = [
        ...labels.map((mark) => ({ ...mark, label: store.action(mark.action)?.name ?? "" })),
        ...seenSpans(marks, duration ?? Infinity).map((span) => ({ ...span, label: wording.watched })),
        ...union(marks.filter((mark) => mark.kind === "ignored")).map((span) => ({ ...span, label: wording.ignored })),
      ];
      // Watched time that names no subject would count for each of them.
      const kept = subject === null && subjects.length > 1 ? rows.slice(0, labels.length) : rows;
      return kept.sort(byTime).map(({ start, end, label }) => {
        const texts = [label, wording.mark, ...(withSubjects ? [subject ?? ""] : [])];
        return [cell(name), start.toFixed(3), end.toFixed(3), ...texts.map(cell)].join(",");
      });
    }),
  );
  return [`\ufeffvideo,start,end,label,origin${withSubjects ? ",subject" : ""}`, ...lines, ""].join("\r\n");
}

/** @param {string} text @param {Wording} wording */
function parsed(text, wording) {
  /** @type {string[][]} */
  const lines = [[]];
  let read = 0;
  for (const [all, quoted, plain, after] of text.matchAll(CELL)) {
    const value = quoted?.replaceAll('""', '"') ?? plain;
    lines[lines.length - 1].push(value.startsWith("'") && needsGuard(value, wording) ? value.slice(1) : value);
    if (after !== ",") lines.push([]);
    read += all.length;
  }
  if (read < text.length) throw new Refusal(`Row ${lines.length} of this file is not valid CSV. Nothing was loaded.`);
  return lines.filter((cells) => cells.some(Boolean));
}

/** The video with this path; or the only one whose path ends with it, or with which it ends. @param {Video[]} videos @param {string} name */
function videoNamed(videos, name) {
  /** @param {string} path */
  const rooted = (path) =>
    `/${path
      .normalize()
      .replaceAll("\\", "/")
      .replace(/^(\.*\/)+/, "")}`;
  const alike = videos.filter(
    (video) => rooted(video.name).endsWith(rooted(name)) || rooted(name).endsWith(rooted(video.name)),
  );
  return videos.find((video) => video.name === name) ?? (alike.length === 1 ? alike[0] : null);
}

/** The rows of a saved file, and the names in it of videos that are not here. @param {string} text @param {Video[]} videos @param {Wording} wording */
export function readLabelFile(text, videos, wording) {
  const [header = [], ...lines] = parsed(text, wording);
  const columns = ["video", "start", "end", "label", "subject"].map((name) => header.indexOf(name));
  if (columns.slice(0, 4).includes(-1))
    throw new Refusal("This is no saved review: it needs the columns video, start, end and label.");
  const names = new Set(lines.map((cells) => cells[columns[0]] ?? ""));
  const found = new Map([...names].map((name) => [name, videoNamed(videos, name)]));
  /** @type {Map<string, Row["kind"]>} */
  const kinds = new Map([
    [wording.watched, "watched"],
    [wording.ignored, "ignored"],
  ]);
  /** @type {Row[]} */
  const rows = lines.flatMap((cells, at) => {
    const [name, first, last, label, subject] = columns.map((column) => cells[column] ?? "");
    const [video, kind] = [found.get(name), kinds.get(nameKey(label)) ?? "label"];
    if (!video?.duration) return [];
    const whole = kind !== "label" && !first && !last;
    const [start, end] = whole ? [0, video.duration] : [first, last].map((time) => Number(time || NaN));
    if (!(start >= 0 && start <= end && start < video.duration && tidy(label))) {
      throw new Refusal(`Row ${at + 2} has no label, or times that do not fit ${video.name}. Nothing was loaded.`);
    }
    const span = { start, end: Math.min(end, video.duration) };
    return [{ kind, video: video.id, subject: subject || null, label: kind === "label" ? label : null, ...span }];
  });
  return { rows, strangers: [...names].filter((name) => !found.get(name)) };
}
