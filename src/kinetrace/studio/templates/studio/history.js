// The project's history of edits. Any of them can be taken back, also after a restart.
import { button, byId, make } from "common/dom.js";
import { notify } from "editor/notices.js";
import { inverse } from "editor/store.js";
import { ask } from "studio/api.js";
/** @import { Store } from "editor/store.js" */
/** @import { Edit } from "editor/types.js" */
/** @import { Sync } from "studio/sync.js" */

/** @param {Store} store @param {Sync} sync */
export function bindHistory(store, sync) {
  const [list, older] = [byId("edits"), byId("older")];

  /** @param {Edit & { time: string }} edit */
  function rowOf({ time, title, changes }) {
    const takeBack = button(
      "Take back",
      () => {
        store.commit(`Undo: ${title}`, inverse(changes));
        notify(`Undo: ${title}`);
        return showLatest();
      },
      "quiet",
    );
    takeBack.disabled = !store.fits(inverse(changes));
    takeBack.title = takeBack.disabled ? "What it concerns has changed since." : "";
    const when = new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    return make("li", {}, make("span", { className: "soft" }, when), make("span", {}, title), takeBack);
  }

  /** @param {number} through */
  async function rowsThrough(through) {
    /** @type {(Edit & { time: string, revision: number })[]} */
    const edits = await ask(`history/${through}`);
    older.hidden = (edits[0]?.revision ?? 1) === 1;
    older.onclick = async () => list.append(...(await rowsThrough(edits[0].revision - 1)));
    return edits.reverse().map(rowOf);
  }

  async function showLatest() {
    await sync.settled();
    list.replaceChildren(...(await rowsThrough(Number.MAX_SAFE_INTEGER)));
  }

  byId("open-history").onclick = async () => {
    await showLatest();
    byId("history", HTMLDialogElement).showModal();
  };
}
