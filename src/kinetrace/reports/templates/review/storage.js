// Keeps a review in the browser between visits. Marks are kept by their video's content, so they outlive the page:
// a new model's page finds them again. Each item has a key of its own, so two tabs never overwrite each other.
import { nameKey, newAction } from "editor/actions.js";
import { notify } from "editor/notices.js";
import { idOf, isMark } from "editor/store.js";

/** @import { Store } from "editor/store.js" */
/** @import { Action, Item, Mark } from "editor/types.js" */

const MARKS = "kinetrace mark ";
// Actions and settings are this page's own.
const OWN = `kinetrace page ${location.pathname} `;
const UNSAVED = `kinetrace unsaved ${location.pathname}`;

/** @template T @param {() => T} use Some browsers refuse storage to files, and any may be full. */
function attempt(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}

export class Storage {
  unsaved = attempt(() => localStorage.getItem(UNSAVED)) === "true";

  /** @param {Store} store @param {Set<string>} videos @param {Action[]} classes The model's actions. */
  constructor(store, videos, classes) {
    this.store = store;
    this.videos = videos;
    this.classes = classes;
    this.#load();
    store.edited.listen(({ changes }) => {
      const kept = attempt(() => {
        for (const change of changes) this.#keep(idOf(change), change.after, isMark(change.before ?? change.after));
        // A mark knows its action by name too, which must follow a renaming.
        const changed = new Set(changes.map(idOf));
        for (const mark of store.marks) if (changed.has(mark.action ?? "")) this.#keep(mark.id, mark, true);
        return true;
      });
      if (!kept) notify("This browser cannot keep your work. Save the labels before you close the page.", true);
      this.setUnsaved(true);
    });
    let loading = 0;
    addEventListener("storage", () => {
      clearTimeout(loading); // One edit arrives as several events.
      loading = setTimeout(() => this.#load(), 30);
    });
    addEventListener("beforeunload", (event) => this.unsaved && event.preventDefault());
  }

  /** @param {boolean} unsaved */
  setUnsaved(unsaved) {
    this.unsaved = unsaved;
    attempt(() => localStorage.setItem(UNSAVED, String(unsaved)));
  }

  /** An action that is removed stays as null, or the model would bring it back. @param {string} id @param {Item | null} item @param {boolean} ofMark */
  #keep(id, item, ofMark) {
    if (isMark(item)) localStorage.setItem(MARKS + id, JSON.stringify([item, this.store.action(item.action)?.name]));
    else if (ofMark) localStorage.removeItem(MARKS + id);
    else localStorage.setItem(OWN + id, JSON.stringify(item));
  }

  #load() {
    /** @param {string} prefix @returns {[string, any][]} */
    const stored = (prefix) =>
      (attempt(() => Object.entries(localStorage)) ?? [])
        .filter(([key]) => key.startsWith(prefix))
        .map(([key, value]) => [key.slice(prefix.length), JSON.parse(value)]);
    /** @type {Map<string, Item | null>} */
    const own = new Map(stored(OWN));
    const items = [...own.values()].filter((item) => item !== null);
    const actions = items.filter((item) => item.kind === "action");
    /** @param {string} name */
    const named = (name) => actions.findIndex((action) => nameKey(action.name) === nameKey(name));

    for (const action of this.classes.filter(({ id }) => !own.has(id))) {
      // A new model may know an action that was named on this page.
      const at = named(action.name);
      if (at >= 0) actions[at] = { ...actions[at], merged: [...new Set([...actions[at].merged, action.id])] };
      else actions.push(actions.some(({ key }) => key === action.key) ? { ...action, key: "" } : action);
    }
    const marks = stored(MARKS).flatMap(([/** @type {[Mark, string]} */ , [mark, name]]) => {
      if (!this.videos.has(mark.video)) return [];
      if (mark.action === null || actions.some(({ id }) => id === mark.action)) return [mark];
      if (named(name) < 0) actions.push({ ...newAction(name, actions, mark.start === mark.end), id: mark.action });
      return [{ ...mark, action: actions[named(name)].id }];
    });
    this.unsaved = (attempt(() => localStorage.getItem(UNSAVED)) ?? String(this.unsaved)) === "true";
    this.store.reset([...items.filter((item) => item.kind !== "action"), ...actions, ...marks]);
  }
}
