// Edits of regions and zones. Each is for all videos, unless a video has its own.
import { tidy } from "editor/actions.js";
import { newId, Refusal } from "editor/store.js";

/** @import { Store } from "editor/store.js" */
/** @import { Change, Region, Zone } from "editor/types.js" */

/** @typedef {Region | Zone} Area */

const byName = new Intl.Collator("en", { numeric: true }).compare;

/**
 * Those that hold for a video.
 * @template {Area["kind"]} Kind
 * @param {Store} store @param {Kind} kind @param {string} video
 */
export function areasOf(store, kind, video) {
  const all = /** @type {Extract<Area, { kind: Kind }>[]} */ (store.all(kind));
  const own = all.filter((area) => area.video === video);
  return (own.length ? own : all.filter((area) => area.video === null)).sort((one, other) =>
    byName(one.name, other.name),
  );
}

/** The first of "arena 1", "arena 2" and so on that is free. @param {string} word @param {Area[]} others */
export function freeName(word, others) {
  let number = 1;
  while (others.some(({ name }) => name.toLowerCase() === `${word} ${number}`)) number++;
  return `${word} ${number}`;
}

/** The labels and mends of a region's subjects take its new name too. @param {Store} store @param {Area} area @param {string} typed */
export function renameArea(store, area, typed) {
  const name = tidy(typed);
  if (name === area.name) return;
  if (!name || (area.kind === "region" && name.includes("/")))
    throw new Refusal("A name is needed, and a region's has no “/”.");
  /** @type {Change[]} */
  const changes = [{ before: area, after: { ...area, name } }];
  if (area.kind === "region") {
    const regions = store.all("region");
    if (
      regions.some(
        (other) => other !== area && other.video === area.video && other.name.toLowerCase() === name.toLowerCase(),
      )
    ) {
      throw new Refusal(`There is a region “${name}” already.`);
    }
    /** @param {string} video */
    const holdsFor = (video) =>
      area.video === null ? regions.every((other) => other.video !== video) : area.video === video;
    /** @param {string} subject */
    const renamed = (subject) =>
      subject.split("/")[0] === area.name ? name + subject.slice(area.name.length) : subject;
    for (const before of store.marks.filter(({ video }) => holdsFor(video))) {
      const subject = before.subject && renamed(before.subject);
      if (subject !== before.subject) changes.push({ before, after: { ...before, subject } });
    }
    for (const before of store.all("mend").filter(({ video, first }) => holdsFor(video) && renamed(first) !== first)) {
      changes.push({ before, after: { ...before, first: renamed(before.first), second: renamed(before.second) } });
    }
  }
  store.commit(`Rename the ${area.kind} ${area.name} to ${name}`, changes);
}

/** Gives a video copies of the common areas, to move; or takes its own away. @param {Store} store @param {Area["kind"]} kind @param {string} video @param {boolean} own */
export function setOwnAreas(store, kind, video, own) {
  const areas = areasOf(store, kind, video);
  if (own) store.put(`Give a video ${kind}s of its own`, ...areas.map((area) => ({ ...area, id: newId(), video })));
  else
    store.commit(
      `Give a video the common ${kind}s`,
      areas.filter((area) => area.video).map((before) => ({ before, after: null })),
    );
}
