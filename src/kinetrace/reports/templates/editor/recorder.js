// Labelling from the keyboard as the video plays: tap a key to start and again to stop, or hold it down.
/** @import { Labelling } from "editor/labelling.js" */
/** @import { Action } from "editor/types.js" */

const HOLD_MILLISECONDS = 300;

export class Recorder {
  /** The keys that are down, by their place on the keyboard. @type {Map<string, { action: string, since: number }>} */
  #held = new Map();

  /** @param {Labelling} labelling */
  constructor(labelling) {
    this.labelling = labelling;
    this.session = labelling.session;
    this.session.leaving.listen(() => this.stopAll());
    this.session.moved.listen(() => this.session.endTime === this.session.duration && this.stopAll());
    addEventListener("blur", () => {
      for (const code of this.#held.keys()) this.release(code, performance.now());
    });
    addEventListener("beforeunload", (event) => this.session.running.size && event.preventDefault());
  }

  /** @param {Action} action @param {KeyboardEvent} [key] */
  press(action, key) {
    const { running, time, store, media } = this.session;
    if (action.instant || !media) return this.labelling.add(action.id, { start: time, end: time });
    if (running.has(action.id)) return this.#stop(action.id);
    if (store.settings.exclusive) this.stopAll();
    running.set(action.id, time);
    if (key) this.#held.set(key.code, { action: action.id, since: key.timeStamp });
    this.session.redraw();
  }

  /** @param {string} code @param {number} timeStamp */
  release(code, timeStamp) {
    const held = this.#held.get(code);
    this.#held.delete(code);
    if (!held || timeStamp - held.since < HOLD_MILLISECONDS) return;
    if (this.session.running.get(held.action) !== this.session.time) this.#stop(held.action);
  }

  stopAll() {
    for (const action of this.session.running.keys()) this.#stop(action);
  }

  /** @param {string} action */
  #stop(action) {
    const { running, time, endTime, store } = this.session;
    const start = running.get(action);
    running.delete(action);
    this.session.redraw();
    if (start === undefined || start === endTime || !store.action(action)) return;
    this.labelling.add(action, start <= time ? { start, end: endTime } : { start: time, end: start });
  }
}
