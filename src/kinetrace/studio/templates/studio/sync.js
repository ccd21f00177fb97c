// Keeps the store and the server in step. An edit counts as saved only once the server has it on disk.
import { notify } from "editor/notices.js";
import { Signal } from "editor/signal.js";
import { Refusal } from "editor/store.js";
import { ask, pause } from "studio/api.js";

/** @import { Store } from "editor/store.js" */
/** @import { Edit, Span, Video } from "editor/types.js" */
/** @import { ServerError } from "studio/api.js" */

/**
 * @typedef {Span & { video: string, subject: string | null, reason: string }} Stretch
 * @typedef {[stage: string, done: number, total: number] | null} Progress
 * @typedef {object} Work See `work_status` in status.py.
 * @property {number} analysed
 * @property {number} waiting
 * @property {number} inWork
 * @property {Progress} progress
 * @property {boolean} paused
 * @property {string | null} problem
 * @property {boolean} learning
 * @property {string} model
 * @property {string | null} advice
 * @property {Stretch[]} suggestions
 * @property {Progress} testing
 */

const POLL_MILLISECONDS = { busy: 100, idle: 600 };
const RETRY_MILLISECONDS = 1000;
// The server will never take an edit that it answers so.
const REFUSED = [400, 409];

export class Sync {
  /** The state of saving has changed. */
  saving = new Signal();
  /** @type {Signal<Video[]>} */
  listed = new Signal();
  /** @type {Signal<Work>} */
  worked = new Signal();
  /** The edits that are not yet saved, oldest first. @type {Edit[]} */
  outbox = [];
  /** Why they cannot be saved, or why the server cannot be heard. @type {string | null} */
  trouble = null;
  revision = 0;
  /** The ids of the edits that the store has already. @type {Set<string>} */
  #applied = new Set();
  #listing = "";
  #sending = false;
  #stale = true;
  #prefix;
  /** Polls now, and not after the usual pause. */
  wake = () => {};

  /** @param {Store} store @param {string} project */
  constructor(store, project) {
    this.store = store;
    this.#prefix = `kinetrace outbox ${project} `;
    store.edited.listen((edit) => {
      this.#applied.add(edit.id);
      this.outbox.push(edit);
      // If the server and this tab both end before the edit is saved, the next tab sends it.
      this.#remember((storage) =>
        storage.setItem(this.#prefix + edit.id, JSON.stringify([performance.timeOrigin + performance.now(), edit])),
      );
      this.#send();
    });
    addEventListener("beforeunload", (event) => this.outbox.length && event.preventDefault());
  }

  /** @param {(storage: globalThis.Storage) => void} use */
  #remember(use) {
    try {
      use(localStorage);
    } catch {} // It is full or forbidden. The edit is still sent, and shown as unsaved until then.
  }

  async run() {
    this.#remember((storage) => {
      const left = Object.entries(storage).filter(([key]) => key.startsWith(this.#prefix));
      this.outbox = left
        .map(([, value]) => JSON.parse(value))
        .sort(([one], [other]) => one - other)
        .map(([, edit]) => edit);
    });
    this.#send();
    for (;;) {
      let busy = false;
      try {
        if (this.#stale) await this.#reload();
        busy = await this.#poll();
        if (!this.outbox.length) this.trouble = null;
      } catch (error) {
        this.trouble = /** @type {Error} */ (error).message;
      }
      this.saving.send();
      const woken = new Promise((resolve) => {
        this.wake = () => resolve(null);
      });
      await Promise.race([woken, pause(POLL_MILLISECONDS[busy ? "busy" : "idle"])]);
    }
  }

  /** Takes the project as the server has it, with this tab's unsaved edits on top. */
  async #reload() {
    const { revision, items } = await ask("items");
    this.#stale = false;
    this.revision = revision;
    this.store.reset(items);
    // One that was saved meanwhile either fits no longer, or comes with the next poll.
    this.#applied.clear();
    for (const edit of this.outbox) {
      if (!this.store.fits(edit.changes)) continue;
      this.store.receive(edit.changes);
      this.#applied.add(edit.id);
    }
  }

  /** Resolves to whether something is about to change. */
  async #poll() {
    const { revision, edits, listing, videos, work } = await ask(
      `poll?revision=${this.revision}&videos=${this.#listing}`,
    );
    for (const edit of edits) {
      if (this.#applied.delete(edit.id)) continue;
      if (this.store.fits(edit.changes)) this.store.receive(edit.changes);
      else this.#stale = true;
    }
    this.revision = revision;
    this.#listing = listing;
    if (videos) this.listed.send(videos);
    this.worked.send(work);
    return work.learning || this.#stale;
  }

  async #send() {
    this.saving.send();
    if (this.#sending) return;
    this.#sending = true;
    while (this.outbox.length) {
      const [edit] = this.outbox;
      try {
        await ask("edits", edit);
      } catch (error) {
        const { message, status } = /** @type {ServerError} */ (error);
        if (!REFUSED.includes(status)) {
          this.trouble = message;
          this.saving.send();
          await pause(RETRY_MILLISECONDS);
          continue;
        }
        notify(`${edit.title}: ${message}`, true);
        this.store.forget(edit);
        this.#stale = true;
      }
      this.outbox.shift();
      this.trouble = null;
      this.#remember((storage) => storage.removeItem(this.#prefix + edit.id));
      this.saving.send();
    }
    this.#sending = false;
    this.wake();
  }

  /** Resolves once every edit so far is saved. */
  async settled() {
    while (this.outbox.length && !this.trouble) await pause(20);
    if (this.outbox.length) throw new Refusal(`Some edits are not saved yet. ${this.trouble}`);
  }
}
