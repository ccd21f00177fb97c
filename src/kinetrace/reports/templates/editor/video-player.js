// Plays a video that the browser can decode itself.
import { make } from "common/dom.js";

/** @import { Frames } from "editor/frames.js" */
/** @import { Player } from "editor/types.js" */

// Beyond this the file is another video than the one whose frames are known.
const SHORTER_SECONDS = 1;

/** @implements {Player} */
export class VideoPlayer {
  element = make("video", { preload: "metadata", playsInline: true, disablePictureInPicture: true });
  #frames;
  #wanted = 0;
  #waiting = false;

  /** @param {string} address @param {Frames} frames @param {() => void} failed */
  constructor(address, frames, failed) {
    const video = this.element;
    this.#frames = frames;
    video.onerror = failed;
    video.onloadedmetadata = () =>
      video.videoWidth && video.duration > frames.duration - SHORTER_SECONDS ? this.show(this.#wanted) : failed();
    video.onseeked = () => this.#waiting && this.show(this.#wanted);
    video.onended = () => this.show(frames.last);
    video.onpause = () => video.paused && !video.ended && this.show(this.frame);
    video.src = address;
  }

  get playing() {
    return !this.element.paused;
  }

  get frame() {
    const { seeking, readyState, currentTime } = this.element;
    return seeking || this.#waiting || !readyState ? this.#wanted : this.#frames.at(currentTime);
  }

  /** It seeks to the middle of the frame, where no rounding can show a neighbour. @param {number} frame */
  show(frame) {
    this.#wanted = frame;
    // A new seek would abandon the last, and while dragging no picture would ever appear.
    this.#waiting = this.element.seeking;
    if (!this.#waiting && this.element.readyState) this.element.currentTime = this.#frames.middle(frame);
  }

  play() {
    this.element.play().catch(() => {}); // It was paused again, or has failed, before it began.
  }

  pause() {
    this.element.pause();
  }

  /** @param {number} speed */
  setSpeed(speed) {
    this.element.defaultPlaybackRate = speed;
    this.element.playbackRate = speed;
  }

  close() {
    Object.assign(this.element, { onerror: null, onpause: null });
    this.element.removeAttribute("src");
    this.element.load();
  }
}
