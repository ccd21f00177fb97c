// Plays any video from frames that the server decodes, for those that a browser cannot decode itself.
import { make } from "common/dom.js";
import { request } from "studio/api.js";

/** @import { Frames } from "editor/frames.js" */
/** @import { Player } from "editor/types.js" */

const BATCH_FRAMES = 12;
const AHEAD_FRAMES = 24;
const KEPT_FRAMES = 400;
// At high speeds, frames are left out so that no more than about this many a second are sent.
const MAX_SHOWN_RATE = 40;
const HEADER_BYTES = 12;

/** @implements {Player} */
export class FramePlayer {
  element = make("canvas");
  frame = 0;
  playing = false;
  /** JPEGs by frame, the oldest first. @type {Map<number, Blob>} */
  #pictures = new Map();
  /** Frames that may only have been passed over at speed, and have a stand-in. @type {Set<number>} */
  #rough = new Set();
  #speed = 1;
  #drawn = -1;
  #drawing = false;
  #fetching = false;
  #closed = false;
  #backwards = false;
  /** The video's time, which runs on between frames; and when it was last moved on. */
  #clock = { time: 0, at: 0 };
  #address;
  #frames;
  #failed;

  /** @param {string} address @param {Frames} frames @param {(message: string) => void} failed */
  constructor(address, frames, failed) {
    this.#address = address;
    this.#frames = frames;
    this.#failed = failed;
    this.#update();
  }

  /** @param {number} frame */
  show(frame) {
    this.#backwards = frame < this.frame && frame >= this.frame - 2;
    this.frame = frame;
    this.#clock.time = this.#frames.time(frame);
    this.#update();
  }

  play() {
    if (this.playing) return;
    this.playing = true;
    this.#backwards = false;
    this.#clock = { time: this.#frames.time(this.frame), at: performance.now() };
    const clock = this.#clock;
    const tick = () => {
      if (!this.playing || clock !== this.#clock) return;
      this.#advance();
      requestAnimationFrame(tick);
    };
    tick();
  }

  pause() {
    this.playing = false;
    this.#update();
  }

  /** @param {number} speed */
  setSpeed(speed) {
    this.#speed = speed;
  }

  close() {
    this.playing = false;
    this.#closed = true;
  }

  get #stride() {
    const rate = ((this.#frames.last + 1) / this.#frames.duration) * this.#speed;
    return this.playing ? Math.ceil(rate / MAX_SHOWN_RATE) : 1;
  }

  /** The next frame to show after another. @param {number} frame */
  #after(frame) {
    return Math.min((Math.floor(frame / this.#stride) + 1) * this.#stride, this.#frames.last);
  }

  /** The clock waits for a frame that has not arrived, so nothing is labelled that was not seen. */
  #advance() {
    const [clock, frames, now] = [this.#clock, this.#frames, performance.now()];
    clock.time += (Math.min(now - clock.at, 250) / 1000) * this.#speed;
    clock.at = now;
    for (
      let next = this.#after(this.frame);
      next > this.frame && frames.time(next) <= clock.time;
      next = this.#after(next)
    ) {
      if (this.#pictures.has(next)) this.frame = next;
      else {
        clock.time = frames.time(next);
        break;
      }
    }
    if (this.frame === frames.last) this.playing = false;
    this.#update();
  }

  #update() {
    if (this.#closed) return;
    if (!this.playing && this.#rough.delete(this.frame)) {
      this.#pictures.delete(this.frame);
      this.#drawn = -1;
    }
    if (!this.#drawing && this.#drawn !== this.frame) this.#draw(this.frame);
    if (this.#fetching) return;
    if (!this.#pictures.has(this.frame)) {
      // A step back is seldom the last, and each costs decoding from a key frame.
      const first = this.#backwards ? Math.max(0, this.frame - BATCH_FRAMES + 1) : this.frame;
      return void this.#fetch(first, this.frame - first + 1, 1);
    }
    let next = this.frame;
    for (let count = 0; count < (this.playing ? AHEAD_FRAMES : 0) && this.#pictures.has(next); count++)
      next = this.#after(next);
    if (!this.#pictures.has(next)) this.#fetch(next, BATCH_FRAMES, this.#stride);
  }

  /** @param {number} frame */
  async #draw(frame) {
    const picture = this.#pictures.get(frame);
    if (!picture) return;
    this.#drawing = true;
    const bitmap = await createImageBitmap(picture);
    const { width, height } = bitmap;
    if (this.element.width !== width || this.element.height !== height) Object.assign(this.element, { width, height });
    this.element.getContext("2d")?.drawImage(bitmap, 0, 0);
    bitmap.close();
    this.element.dataset.frame = String(frame);
    this.#drawn = frame;
    this.#drawing = false;
    this.#update();
  }

  /** @param {number} first @param {number} count @param {number} stride */
  async #fetch(first, count, stride) {
    this.#fetching = true;
    try {
      const response = await request(
        `${this.#address}?start=${this.#frames.time(first)}&count=${count}&stride=${stride}`,
      );
      const arrived = unpacked(await response.arrayBuffer()).map(({ time, picture }) => ({
        frame: this.#frames.nearest(time),
        picture,
      }));
      // Where a frame is damaged, the nearest that came stands in for it, and playing goes on.
      const standIn = arrived[0]?.picture ?? [...this.#pictures.values()].pop();
      if (!standIn) throw new Error("None of the frames here can be decoded.");
      for (let frame = first; frame < first + count * stride && frame <= this.#frames.last; frame += stride) {
        const nearest = arrived.findLast((each) => each.frame <= frame);
        this.#pictures.set(frame, nearest?.picture ?? standIn);
        if (stride > 1 && nearest?.frame !== frame) this.#rough.add(frame);
      }
      for (const frame of this.#pictures.keys()) {
        if (this.#pictures.size <= KEPT_FRAMES) break;
        if (frame !== this.frame) this.#pictures.delete(frame);
      }
    } catch (error) {
      if (!this.#closed) this.#failed(/** @type {Error} */ (error).message);
      this.close();
    }
    this.#fetching = false;
    this.#update();
  }
}

/** See `FrameServer.read` in frames.py. @param {ArrayBuffer} buffer */
function unpacked(buffer) {
  const view = new DataView(buffer);
  /** @type {{ time: number, picture: Blob }[]} */
  const frames = [];
  for (let at = 0; at < buffer.byteLength; ) {
    const [time, length] = [view.getFloat64(at, true), view.getUint32(at + 8, true)];
    frames.push({
      time,
      picture: new Blob([new Uint8Array(buffer, at + HEADER_BYTES, length)], { type: "image/jpeg" }),
    });
    at += HEADER_BYTES + length;
  }
  return frames;
}
