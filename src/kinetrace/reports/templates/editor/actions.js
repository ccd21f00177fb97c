// Making, changing, merging and removing actions.
import { Draft } from "editor/draft.js";
import { seenSpans } from "editor/predictions.js";
import { without } from "editor/spans.js";
import { newId, Refusal } from "editor/store.js";

/** @import { Store } from "editor/store.js" */
/** @import { Action, Change, Mark, Video } from "editor/types.js" */

// The first seven are Okabe and Ito's, which people with colour blindness can tell apart.
const COLOURS = [
  ..."#1a84c4 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #c4b51b".split(" "),
  ..."#8a6fdf #7fae3b #e0566f #2bb5b0 #a9773f".split(" "),
];
// Those that are given out unasked, none of which is a command's.
const FREE_KEYS = [..."1234567890qrtyiohlzxvb"];
export const RESERVED_KEYS = [..." []+-=?"];
const RESERVED_NAMES = ["watched", "ignore"];
const MAX_NAME_LENGTH = 200;

/** @param {string} name */
export const tidy = (name) =>
  name
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()
    .normalize()
    .toWellFormed();

/** Names that differ only in case or spacing are one, as in label files; except for single letters. @param {string} name */
export function nameKey(name) {
  const plain = tidy(name).normalize("NFKC");
  return plain.length > 1 ? plain.toUpperCase().toLowerCase() : plain;
}

/** @param {Action} action @param {Action[]} others */
function check({ name, key }, others) {
  if (!name || name.length > MAX_NAME_LENGTH) throw new Refusal(`A name has 1 to ${MAX_NAME_LENGTH} characters.`);
  if (RESERVED_NAMES.includes(nameKey(name)))
    throw new Refusal(`“${name}” has a meaning of its own in label files. Choose another name.`);
  if (others.some((other) => nameKey(other.name) === nameKey(name)))
    throw new Refusal(`There is an action “${name}” already.`);
  if (RESERVED_KEYS.includes(key))
    throw new Refusal(`The key “${key}” is the editor's own. Choose a letter or a digit.`);
}

/** With a colour and a key that the `others` lack. @param {string} name @param {Action[]} others @returns {Action} */
export function newAction(name, others, instant = false) {
  const unused = COLOURS.find((colour) => others.every((other) => other.colour !== colour));
  const key = FREE_KEYS.find((each) => others.every((other) => other.key !== each)) ?? "";
  const order = Math.max(-1, ...others.map((other) => other.order)) + 1;
  const colour = unused ?? COLOURS[order % COLOURS.length];
  return { kind: "action", id: newId(), name: tidy(name), colour, key, instant, order, threshold: null, merged: [] };
}

/** An action that had its key loses that. @param {Store} store @param {Action} action */
export function saveAction(store, action) {
  const others = store.actions.filter((other) => other.id !== action.id);
  check(action, others);
  const robbed = others
    .filter((other) => action.key && other.key === action.key)
    .map((other) => ({ ...other, key: "" }));
  store.put(`${store.get(action.id) ? "Change" : "Add"} the action ${action.name}`, action, ...robbed);
}

/**
 * Its labels go to the `heir`, or with none are removed.
 * @param {Store} store
 * @param {Action} action
 * @param {Action | null} heir
 */
export function removeAction(store, action, heir) {
  /** @type {Change[][]} */
  const changes = [];
  for (const [video, marks] of Map.groupBy(store.marks, (mark) => mark.video)) {
    const draft = new Draft(video, null, marks);
    draft.marks = marks.filter((mark) => mark.action !== action.id);
    const own = marks.filter((mark) => mark.action === action.id);
    if (heir) draft.addAll(own.map((mark) => ({ ...mark, action: heir.id })));
    changes.push(draft.changes);
  }
  changes.push([{ before: action, after: null }]);
  if (heir) changes.push([{ before: heir, after: { ...heir, merged: [...heir.merged, action.id, ...action.merged] } }]);
  store.commit(heir ? `Merge ${action.name} into ${heir.name}` : `Remove the action ${action.name}`, changes.flat());
}

/**
 * Leaves a new action undecided in all the time that was checked before there was such an action.
 * @param {Store} store
 * @param {Action} action
 * @param {Mark[]} earlier
 * @param {Video[]} videos
 */
export function reopen(store, action, earlier, videos) {
  const changes = videos.flatMap(({ id, duration }) => {
    const draft = new Draft(id, null, store.marksOf(id));
    const before = earlier.filter((mark) => mark.video === id);
    for (const [subject, marks] of Map.groupBy(before, (mark) => mark.subject)) {
      const since = draft.marks.filter((mark) => mark.action === action.id && mark.subject === subject);
      const length = duration ?? Infinity;
      draft.add("ignored", action.id, without(seenSpans(marks, length), seenSpans(since, length)), subject);
    }
    return draft.changes;
  });
  store.commit(`Check the earlier time again for ${action.name}`, changes);
}
