// Brings labels from a file into the store, as one edit.
import { nameKey, newAction } from "editor/actions.js";
import { Draft } from "editor/draft.js";
import { seenWith } from "editor/spans.js";
/** @import { Store } from "editor/store.js" */
/** @import { Change, MarkKind, Span } from "editor/types.js" */

/**
 * @typedef {Span & { kind: MarkKind, video: string, subject: string | null, label: string | null }} Row
 * A mark whose action is given by its name.
 */

/**
 * The changes that add the rows and their actions. What is there already is not added twice.
 * @param {Store} store
 * @param {Row[]} rows
 * @param {boolean} replacing Whether the rows replace the marks in the time that they cover.
 * @returns {Change[]}
 */
export function imported(store, rows, replacing) {
  const { actions } = store;
  /** @type {Change[][]} */
  const changes = [];
  const ids = new Map();
  const named = Map.groupBy(rows, (row) => row.label);
  for (const name of [...named.keys()]
    .filter((name) => name !== null)
    .sort(new Intl.Collator("en", { numeric: true }).compare)) {
    let action = actions.find((each) => nameKey(each.name) === nameKey(name));
    if (!action) {
      action = newAction(
        name,
        actions,
        named.get(name)?.every(({ start, end }) => start === end),
      );
      actions.push(action);
      changes.push([{ before: null, after: action }]);
    }
    ids.set(name, action.id);
  }
  for (const [video, own] of Map.groupBy(rows, (row) => row.video)) {
    const draft = new Draft(video, null, store.marksOf(video));
    for (const [subject, theirs] of replacing ? Map.groupBy(own, (row) => row.subject) : []) {
      draft.cut(
        theirs.map((row) => seenWith(row, Infinity)),
        (mark) => mark.subject === subject,
      );
    }
    draft.addAll(own.map((row) => ({ ...row, action: ids.get(row.label) ?? null })));
    changes.push(draft.changes);
  }
  return changes.flat();
}
