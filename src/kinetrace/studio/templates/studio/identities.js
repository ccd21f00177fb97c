// Checking who is who after two followed subjects have touched, and giving labels to another subject.
import { button, byId, make, setOptions } from "common/dom.js";
import { clock } from "common/format.js";
import { Draft } from "editor/draft.js";
import { toMilliseconds, within } from "editor/spans.js";
import { newId } from "editor/store.js";

/** @import { Session } from "editor/session.js" */
/** @import { Change, Contact, Mend } from "editor/types.js" */

const AROUND_SECONDS = 1.5;
const MAX_LISTED = 50;

/**
 * A swap changes the names from its time on, so later mends and, if wanted, later labels change theirs with it.
 * @param {Session["store"]} store @param {Mend} mend @param {boolean} withLabels
 * @returns {Change[]}
 */
function mending(store, mend, withLabels) {
  /** @type {Change[]} */
  const changes = [{ before: null, after: mend }];
  if (!mend.swap) return changes;
  const pair = [mend.first, mend.second];
  /** @param {string} name */
  const swapped = (name) => (pair.includes(name) ? pair[1 - pair.indexOf(name)] : name);
  for (const before of store.all("mend").filter(({ video, time }) => video === mend.video && time > mend.time)) {
    changes.push({ before, after: { ...before, first: swapped(before.first), second: swapped(before.second) } });
  }
  if (!withLabels) return changes;
  const [draft, later] = [
    new Draft(mend.video, null, store.marksOf(mend.video)),
    [{ start: mend.time, end: Infinity }],
  ];
  const theirs = new Set(draft.marks.filter(({ subject, end }) => pair.includes(subject ?? "") && end >= mend.time));
  draft.cut(later, (mark) => theirs.has(mark));
  for (const mark of theirs) {
    const parts = mark.start < mark.end ? within(mark, later) : [mark];
    draft.add(mark.kind, mark.action, parts, swapped(mark.subject ?? ""));
  }
  return [...changes, ...draft.changes];
}

/** @param {Session} session */
export function bindIdentities(session) {
  const [{ store }, other] = [session, byId("swap-with", HTMLSelectElement)];
  let shown = "";

  /** @param {{ first: string, second: string }} pair @param {number} time @param {boolean} swap */
  function settle({ first, second }, time, swap) {
    if (!session.video) return;
    /** @type {Mend} */
    const mend = {
      kind: "mend",
      id: newId(),
      video: session.video.id,
      time: toMilliseconds(time),
      first,
      second,
      swap,
    };
    const title = `${swap ? "Swap" : "Confirm"} ${first} and ${second} at ${clock(time)} in ${session.video.name}`;
    store.commit(title, mending(store, mend, byId("swap-labels", HTMLInputElement).checked));
  }

  /** @param {Contact} contact */
  function rowOf(contact) {
    const { start, end, first, second } = contact;
    const look = () => session.playSpan({ start: Math.max(0, start - AROUND_SECONDS), end: end + AROUND_SECONDS });
    const when = () => (start < session.time && session.time < end ? session.time : (start + end) / 2);
    const play = Object.assign(
      button(`▶ ${clock(start, 0)} ${first} meets ${second.split("/").pop()}`, look, "quiet link"),
      {
        title: "Play it",
      },
    );
    const answers = [
      button("Right", () => settle(contact, when(), false)),
      button("Swap", () => settle(contact, when(), true)),
    ];
    return make("div", { className: "row" }, play, ...answers);
  }

  byId("swap-here").onclick = () =>
    session.subject && settle({ first: session.subject, second: other.value }, session.time, true);
  session.changed.listen(() => {
    const { boxes, video, subject } = session;
    byId("identities").hidden = store.settings.follow < 2;
    const mends = store.all("mend").filter((mend) => mend.video === video?.id);
    /** @param {Contact} contact */
    const isSettled = ({ start, end, first, second }) =>
      mends.some(
        (mend) =>
          start <= mend.time &&
          mend.time <= end &&
          [first, second].includes(mend.first) &&
          [first, second].includes(mend.second),
      );
    const open = typeof boxes === "string" ? [] : boxes.contacts.filter((contact) => !isSettled(contact));
    /** @param {string | null} name */
    const regionOf = (name) => name?.replace(/\d+$/, "");
    const mates = video?.subjects.filter((name) => name !== subject && regionOf(name) === regionOf(subject)) ?? [];
    setOptions(
      other,
      mates.map((name) => [name ?? "", name ?? ""]),
    );
    const advice = open.length
      ? "Does each keep its name through these meetings?"
      : "No meeting in this video is in doubt.";
    byId("contacts-text").textContent = typeof boxes === "string" ? boxes : advice;
    if (shown === JSON.stringify(open)) return;
    shown = JSON.stringify(open);
    byId("contacts").replaceChildren(...open.slice(0, MAX_LISTED).map(rowOf));
  });
}

/** Labels of the whole picture, or of a subject that is gone, teach nothing until they have a subject. @param {Session} session */
export function bindStrays(session) {
  const [{ store }, heir] = [session, byId("stray-heir", HTMLSelectElement)];
  session.changed.listen(() => {
    const subjects = session.video?.subjects ?? [];
    byId("strays").hidden = !subjects.length || subjects.includes(session.subject);
    setOptions(
      heir,
      subjects.map((name) => [name ?? "", name ?? ""]),
    );
  });
  /** @param {boolean} everywhere */
  function give(everywhere) {
    const { video, subject } = session;
    if (!video) return;
    const videos = everywhere
      ? session.videos.filter(({ subjects }) => subjects.includes(heir.value) && !subjects.includes(subject))
      : [video];
    const changes = videos.flatMap(({ id }) => {
      const draft = new Draft(id, null, store.marksOf(id));
      const strays = draft.marks.filter((mark) => mark.subject === subject);
      draft.marks = draft.marks.filter((mark) => mark.subject !== subject);
      draft.addAll(strays.map((mark) => ({ ...mark, subject: heir.value })));
      return draft.changes;
    });
    store.commit(`Give the labels of ${subject ?? "the whole picture"} to ${heir.value}`, changes);
    session.visit(video, heir.value);
  }
  byId("give-here").onclick = () => give(false);
  byId("give-everywhere").onclick = () => give(true);
}
