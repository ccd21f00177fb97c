// The time of every frame of a video.
/** @import { Playback } from "editor/types.js" */

// Times are saved to the millisecond, and must still lead back to their frames.
const ROUNDING_SECONDS = 0.0006;

export class Frames {
  #times;

  /** @param {Playback} playback */
  constructor({ knots, duration }) {
    this.duration = duration;
    this.last = knots[knots.length - 1][0];
    this.#times = new Float64Array(this.last + 2).fill(duration);
    for (const [at, [first, start]] of knots.entries()) {
      const [stop, end] = knots[at + 1] ?? [first + 1, duration];
      for (let frame = first; frame < stop; frame++) {
        this.#times[frame] = start + ((end - start) * (frame - first)) / (stop - first);
      }
    }
  }

  /** When a frame appears; for the one after the last, the end of the video. @param {number} frame */
  time(frame) {
    return this.#times[frame];
  }

  /** @param {number} frame */
  middle(frame) {
    return (this.#times[frame] + this.#times[frame + 1]) / 2;
  }

  /** The frame that is shown at a time. @param {number} time */
  at(time) {
    let [frame, above] = [0, this.last + 1];
    while (above - frame > 1) {
      const middle = (frame + above) >> 1;
      if (this.#times[middle] <= time + ROUNDING_SECONDS) frame = middle;
      else above = middle;
    }
    return frame;
  }

  /** The first frame that appears at a time or later. @param {number} time */
  from(time) {
    const frame = this.at(time);
    return this.#times[frame] < time - ROUNDING_SECONDS ? frame + 1 : frame;
  }

  /** The frame that appears nearest to a time, or the one after the last. @param {number} time */
  nearest(time) {
    const frame = this.at(time);
    return time > this.middle(frame) ? frame + 1 : frame;
  }
}
