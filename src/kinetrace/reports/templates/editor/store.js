// The items that a person has made, with undo and redo. Keeping them is the job of whoever listens for edits.
import { Signal } from "editor/signal.js";
import { byTime } from "editor/spans.js";
/** @import { Action, Change, Edit, Item, Mark, Settings } from "editor/types.js" */

/** A reason to show to the person, as opposed to a fault. */
export class Refusal extends Error {}

export const newId = () => [...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("-");

/** @param {Item | null} item @returns {item is Mark} */
export const isMark = (item) => item !== null && "start" in item;

/** @param {Change} change */
export const idOf = ({ before, after }) => /** @type {Item} */ (before ?? after).id;

/** @param {Change[]} changes */
export const inverse = (changes) => changes.map(({ before, after }) => ({ before: after, after: before })).reverse();

/** @param {Item | null} item */
const canonical = (item) => item && JSON.stringify(Object.entries(item).sort());

export class Store {
  /** This tab made an edit. @type {Signal<Edit>} */
  edited = new Signal();
  /** Items changed, here or elsewhere. @type {Signal<Change[]>} */
  changed = new Signal();
  /** @type {Edit[]} */
  undoable = [];
  /** @type {Edit[]} */
  redoable = [];
  /** @type {Map<string, Item>} */
  #items = new Map();
  /** Marks by video, and other items by kind. @type {Map<string, Set<Item>>} */
  #shelves = new Map();
  /** @type {Map<string, Mark[]>} */
  #sorted = new Map();

  /** @param {string} id */
  get(id) {
    return this.#items.get(id) ?? null;
  }

  /**
   * @template {Exclude<Item, Mark>["kind"]} Kind
   * @param {Kind} kind
   */
  all(kind) {
    return /** @type {Extract<Item, { kind: Kind }>[]} */ ([...(this.#shelves.get(kind) ?? [])]);
  }

  /** In order of time. The list is shared, and must not be changed. @param {string} video */
  marksOf(video) {
    const marks =
      this.#sorted.get(video) ?? /** @type {Mark[]} */ ([...(this.#shelves.get(`marks ${video}`) ?? [])]).sort(byTime);
    this.#sorted.set(video, marks);
    return marks;
  }

  get marks() {
    return [...this.#items.values()].filter(isMark);
  }

  /** @returns {Action[]} */
  get actions() {
    return this.all("action").sort((one, other) => one.order - other.order || (one.id < other.id ? -1 : 1));
  }

  /** @param {string | null} id */
  action(id) {
    const item = this.get(id ?? "");
    return item?.kind === "action" ? item : null;
  }

  /** @returns {Settings} */
  get settings() {
    return (
      this.all("settings")[0] ?? {
        kind: "settings",
        id: "settings",
        exclusive: false,
        follow: 0,
        overhead: false,
        scale: null,
        analysis: 0,
      }
    );
  }

  /** Whether every item is still what the changes expect. @param {Change[]} changes */
  fits(changes) {
    return changes.every((change) => canonical(this.get(idOf(change))) === canonical(change.before));
  }

  /** Takes changes that were made elsewhere. @param {Change[]} changes */
  receive(changes) {
    for (const change of changes) {
      const old = this.get(idOf(change));
      if (old) this.#shelf(old).delete(old);
      this.#items.delete(idOf(change));
      if (!change.after) continue;
      this.#items.set(change.after.id, change.after);
      this.#shelf(change.after).add(change.after);
    }
    if (changes.length) this.changed.send(changes);
  }

  /** @param {Item[]} items All that there are. */
  reset(items) {
    const kept = new Set(items.map((item) => item.id));
    const gone = [...this.#items.values()].filter((item) => !kept.has(item.id));
    const changes = items.map((after) => ({ before: this.get(after.id), after }));
    this.receive([...gone.map((before) => ({ before, after: null })), ...changes]);
  }

  /** @param {string} title @param {Change[]} changes */
  commit(title, changes) {
    if (!changes.length) return;
    const edit = this.#make(title, changes);
    this.undoable.push(edit);
    this.redoable = [];
  }

  /** Adds or replaces items. @param {string} title @param {Item[]} items */
  put(title, ...items) {
    const changes = items.map((after) => ({ before: this.get(after.id), after }));
    this.commit(
      title,
      changes.filter(({ before, after }) => canonical(before) !== canonical(after)),
    );
  }

  /** An edit that could not be kept is not there to undo. @param {Edit} edit */
  forget(edit) {
    this.undoable = this.undoable.filter((each) => each !== edit);
  }

  undo() {
    return this.#replay(this.undoable, this.redoable, "Undo", inverse);
  }

  redo() {
    return this.#replay(this.redoable, this.undoable, "Redo", (changes) => changes);
  }

  /** @param {Edit[]} from @param {Edit[]} to @param {string} word @param {(changes: Change[]) => Change[]} turned */
  #replay(from, to, word, turned) {
    const edit = from.pop();
    if (!edit) return null;
    const made = this.#make(`${word}: ${edit.title}`, turned(edit.changes));
    to.push(edit);
    return made;
  }

  /** @param {string} title @param {Change[]} changes @returns {Edit} */
  #make(title, changes) {
    if (!this.fits(changes))
      throw new Refusal(`“${title}” was not done: it concerns something that has changed since.`);
    const edit = { id: newId(), title: title.slice(0, 500).toWellFormed(), changes };
    this.receive(changes);
    this.edited.send(edit);
    return edit;
  }

  /** For changing it. @param {Item} item */
  #shelf(item) {
    if (isMark(item)) this.#sorted.delete(item.video);
    const name = isMark(item) ? `marks ${item.video}` : item.kind;
    const shelf = this.#shelves.get(name) ?? new Set();
    this.#shelves.set(name, shelf);
    return shelf;
  }
}
