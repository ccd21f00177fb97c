// The list of videos, with how much of each has been checked.
import { byId, make } from "common/dom.js";
import { clock, counted, portion } from "common/format.js";
import { checkedSpans } from "editor/predictions.js";
import { secondsIn } from "editor/spans.js";
import { isMark } from "editor/store.js";

/** @import { Session } from "editor/session.js" */
/** @import { Video } from "editor/types.js" */

const MIN_VIDEOS_TO_FILTER = 10;

/** Over all its subjects. @param {Session} session @param {Video} video */
function checkedShare(session, video) {
  const duration = video.duration ?? Infinity;
  if (video === session.video && !video.subjects.length) return secondsIn(session.checked) / duration;
  const each = (video.subjects.length ? video.subjects : [null]).map((subject) => session.marksOf(video, subject));
  return secondsIn(each.flatMap((marks) => checkedSpans(marks, duration))) / duration / each.length;
}

/** @param {Session} session */
export function bindVideoList(session) {
  const [list, filter] = [byId("videos"), byId("filter", HTMLInputElement)];
  /** Each video's row, and what it shows. @type {Map<string, { element: HTMLButtonElement, shown: string }>} */
  let rows = new Map();
  /** @type {Video[] | null} */
  let listed = null;
  /** @type {HTMLElement | undefined} */
  let current;

  /** @param {Video} video */
  function rowOf(video) {
    const { id, name, duration, status, problem } = video;
    const row = rows.get(id) ?? { element: make("button", { type: "button" }), shown: "" };
    if (row.shown === JSON.stringify(video)) return row;
    const share = checkedShare(session, video);
    const facts = [duration === null ? "" : clock(duration, 0), share ? `${portion(share)} checked` : "", status];
    row.shown = JSON.stringify(video);
    row.element.onclick = () => session.visit(session.videos.find((each) => each.id === id) ?? video);
    Object.assign(row.element, { title: [name, problem ?? []].flat().join("\n"), className: problem ? "failed" : "" });
    row.element.style.setProperty("--share", String(share));
    row.element.replaceChildren(
      make("b", {}, make("bdi", {}, name)),
      make("small", {}, facts.filter(Boolean).join(" · ")),
    );
    return row;
  }

  function draw() {
    if (listed !== session.videos) {
      listed = session.videos;
      rows = new Map(listed.map((video) => [video.id, rowOf(video)]));
      const wanted = listed.filter(({ name }) => name.toLowerCase().includes(filter.value.toLowerCase()));
      const elements = wanted.flatMap(({ id }) => rows.get(id)?.element ?? []);
      const same = elements.length === list.children.length && elements.every((each, at) => each === list.children[at]);
      if (!same) list.replaceChildren(...elements);
      filter.hidden = listed.length < MIN_VIDEOS_TO_FILTER;
      byId("video-count").textContent = counted(listed.length, "video");
    }
    const element = rows.get(session.video?.id ?? "")?.element;
    if (element === current) return;
    current?.removeAttribute("aria-current");
    element?.setAttribute("aria-current", "true");
    element?.scrollIntoView({ block: "nearest" });
    current = element;
  }

  session.store.changed.listen((changes) => {
    for (const mark of changes.flatMap(({ before, after }) => [before, after]).filter(isMark)) {
      Object.assign(rows.get(mark.video) ?? {}, { shown: "" });
    }
    listed = null;
  });
  filter.oninput = () => {
    listed = null;
    session.redraw();
  };
  session.changed.listen(draw);
}
