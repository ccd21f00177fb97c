// The list of places to go next: the stretches most worth labelling, or the events that look like an example.
import { byId, make } from "common/dom.js";
import { clock } from "common/format.js";
import { checkedSpans } from "editor/predictions.js";
import { outside, secondsIn, seenWith, toMilliseconds } from "editor/spans.js";
import { ask } from "studio/api.js";

/** @import { Command } from "editor/commands.js" */
/** @import { Labelling } from "editor/labelling.js" */
/** @import { Stretch, Sync } from "studio/sync.js" */

// A stretch is shown with this many of its own lengths around it, or in these seconds if that is more.
const CONTEXT = { lengths: 5, seconds: 30 };

/** @param {Stretch} one @param {Stretch} other */
const overlap = (one, other) =>
  one.video === other.video &&
  one.subject === other.subject &&
  one.start <= other.end &&
  other.start <= one.end &&
  (one.start === other.start || Math.min(one.end, other.end) > Math.max(one.start, other.start));

/** @param {Labelling} labelling @param {Sync} sync @returns {Record<string, Command>} */
export function placeCommands(labelling, sync) {
  const { session } = labelling;
  /** @type {Stretch[]} */
  let suggestions = [];
  /** @type {{ action: string, matches: Stretch[] | null } | null} */
  let search = null;
  /** The places that were gone to and left. They are not offered again by the key. @type {Stretch[]} */
  const visited = [];
  let [advice, shown] = ["", ""];

  /** @param {Stretch} place */
  function isOpen(place) {
    const video = session.videos.find(({ id }) => id === place.video);
    if (!video?.duration) return false;
    const span = seenWith(place, video.duration);
    const checked =
      video === session.video && place.subject === session.subject
        ? session.checked
        : checkedSpans(session.marksOf(video, place.subject), video.duration);
    return secondsIn(outside(span, checked)) > (span.end - span.start) / 2;
  }
  const places = () => (search ? (search.matches ?? []) : suggestions).filter(isOpen);
  /** @param {Stretch} place */
  const isCurrent = (place) =>
    session.stretch !== null &&
    overlap(place, { ...place, ...session.stretch, video: session.video?.id ?? "", subject: session.subject });

  /** @param {Stretch} place */
  async function go(place) {
    const video = session.videos.find(({ id }) => id === place.video);
    visited.push(place);
    session.leaving.send();
    if (!video || !(await session.visit(video, place.subject))) return;
    const [start, end] = [place.start, Math.min(place.end, session.duration)].map(toMilliseconds);
    const length = Math.max(CONTEXT.lengths * (end - start), CONTEXT.seconds);
    Object.assign(session, { stretch: { start, end }, chosen: null });
    session.setView((start + end - length) / 2, length);
    session.playSpan(seenWith({ start, end }, session.duration));
  }

  function next() {
    const open = places();
    const place =
      open.find((each) => !visited.some((other) => overlap(each, other))) ??
      open[(open.findIndex(isCurrent) + 1) % open.length];
    if (place) return go(place);
  }

  async function find() {
    const { chosen, video, subject } = session;
    if (!chosen?.action || !video) return;
    /** @type {NonNullable<typeof search>} */
    const asked = { action: chosen.action, matches: null };
    search = asked;
    session.redraw();
    try {
      await sync.settled();
      asked.matches = await ask(`videos/${video.id}/search`, { subject, start: chosen.start, end: chosen.end });
    } finally {
      if (search === asked && !asked.matches) search = null;
      session.redraw();
    }
  }

  function take() {
    if (!search || !session.stretch) return;
    const match = session.stretch;
    session.stretch = null;
    labelling.add(search.action, match);
  }

  function draw() {
    const [open, name] = [places(), session.store.action(search?.action ?? null)?.name];
    const empty = search
      ? search.matches
        ? "Nothing else looks like it."
        : "Searching…"
      : "Suggestions come once a video is analysed and has time left to check.";
    byId("places-title").textContent = search ? `Like ${name}` : "Worth labelling next";
    byId("places-advice").textContent = !open.length ? empty : search ? "" : advice;
    for (const id of ["take", "end-search"]) byId(id).hidden = !search;
    if (shown === JSON.stringify([open, open.map(isCurrent)])) return;
    shown = JSON.stringify([open, open.map(isCurrent)]);
    const rows = open.map((place) => {
      const video = session.videos.find(({ id }) => id === place.video)?.name ?? "";
      const where = [clock(place.start, 0), place.subject ?? [], video].flat().join(" · ");
      const row = make(
        "button",
        { type: "button", title: where, onclick: () => go(place) },
        place.reason,
        make("small", {}, where),
      );
      return Object.assign(row, { ariaCurrent: isCurrent(place) ? "true" : null });
    });
    byId("places").replaceChildren(...rows);
  }

  session.changed.listen(draw);
  sync.worked.listen((work) => {
    if (JSON.stringify([work.suggestions, work.advice ?? ""]) === JSON.stringify([suggestions, advice])) return;
    [suggestions, advice] = [work.suggestions, work.advice ?? ""];
    session.redraw();
  });
  return {
    go: {
      help: "Go to the next suggestion or match",
      keys: ["G"],
      run: next,
      enabled: () => byId("places").childElementCount,
    },
    find: { help: "Find more like the chosen segment", keys: ["F"], run: find, enabled: () => session.chosen?.action },
    take: {
      help: "Label the match like its example",
      keys: ["M"],
      run: take,
      enabled: () => search && session.stretch,
    },
    endSearch: {
      help: "",
      keys: [],
      run() {
        search = null;
        session.stretch = null;
        session.redraw();
      },
    },
  };
}
