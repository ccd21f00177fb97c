// What this tab is looking at: the video, the subject, the frame, the part of the timeline and the chosen segment.
import { Frames } from "editor/frames.js";
import { checkedSpans, unreviewed } from "editor/predictions.js";
import { Signal } from "editor/signal.js";
import { byTime, clamp, toMilliseconds, union } from "editor/spans.js";

import { pagedTo, revealing, viewFrom, zoomed } from "editor/view.js";

/** @import { Store } from "editor/store.js" */
/** @import { Answer, Boxes, Host, Mark, Playback, Player, Prediction, Segment, Span, Video } from "editor/types.js" */

const OPENING_SECONDS = 180;

/** @type {Answer} */
const NO_ANSWER = { predictions: [], curves: null };

/**
 * A video without subjects shows everybody's marks, and a lone subject also those of the whole picture.
 * @param {Mark} mark @param {Video} video @param {string | null} subject
 */
export const belongs = (mark, { subjects }, subject) =>
  !subjects.length ||
  mark.subject === subject ||
  (mark.subject === null && subjects.length === 1 && subjects[0] === subject);

export class Session {
  /** Sent at most once for each picture on the screen, if anything but the frame has changed. */
  changed = new Signal();
  /** The frame has changed. */
  moved = new Signal();
  /** The person is about to look elsewhere, so an unfinished label must end. */
  leaving = new Signal();
  /** @type {Video[]} */
  videos = [];
  /** @type {Video | null} */
  video = null;
  /** @type {string | null} */
  subject = null;
  /** @type {{ playback: Playback, frames: Frames, player: Player } | null} */
  media = null;
  /** Why the video cannot be shown. @type {string | null} */
  problem = null;
  answer = NO_ANSWER;
  /** Where the subjects are; or, in words, why that is not known. @type {Boxes | string} */
  boxes = "";
  /** @type {Span} */
  view = { start: 0, end: 1 };
  /** A stretch that was suggested for labelling. @type {Span | null} */
  stretch = null;
  /** What has been played of this video and subject. @type {Span[]} */
  played = [];
  /** The starts of the labels that a key has begun and not yet ended, by action. @type {Map<string, number>} */
  running = new Map();
  speed = 1;
  minConfidence = 0;
  /** @type {Segment | null} */
  #chosen = null;
  /** @type {{ marks: Mark[], open: Prediction[], checked: Span[], lanes: Map<string | null, Segment[]> } | null} */
  #derived = null;
  #dirty = true;
  #shown = { frame: -1, playing: false, jumped: true };
  #visits = 0;
  #until = Infinity;

  /** @param {Store} store @param {Host} host */
  constructor(store, host) {
    this.store = store;
    this.host = host;
    store.changed.listen(() => this.refresh());
    const tick = () => {
      requestAnimationFrame(tick);
      this.#follow();
      if (!this.#dirty) return;
      this.#dirty = false;
      this.changed.send();
    };
    requestAnimationFrame(tick);
  }

  get duration() {
    return this.media?.frames.duration ?? this.video?.duration ?? 1;
  }

  /** When the frame that is shown appears. */
  get time() {
    return this.media ? toMilliseconds(this.media.frames.time(this.media.player.frame)) : 0;
  }

  /** The same, as the end of a span: the last frame stands for the end of the video. */
  get endTime() {
    return this.media && this.media.player.frame === this.media.frames.last ? this.duration : this.time;
  }

  /** The marks that are shown, in order of time. */
  get marks() {
    return this.#derive().marks;
  }

  /** The predictions that are still to review, in order of time. */
  get open() {
    return this.#derive().open;
  }

  get checked() {
    return this.#derive().checked;
  }

  /** An action's labels and then its open predictions; with null, the watched spans. @param {string | null} action */
  lane(action) {
    return this.#derive().lanes.get(action) ?? [];
  }

  /** @returns {Segment[]} */
  get segments() {
    return [...this.marks.filter((mark) => mark.kind === "label"), ...this.open].sort(byTime);
  }

  get chosen() {
    this.#derive();
    return this.#chosen;
  }

  set chosen(segment) {
    this.#derive();
    this.#chosen = segment;
    this.redraw();
  }

  #derive() {
    if (this.#derived) return this.#derived;
    const marks = this.video ? this.marksOf(this.video, this.subject) : [];
    const open = unreviewed(this.shownOf(this.answer.predictions), marks, this.duration);
    const lanes = Map.groupBy([...marks.filter((mark) => mark.kind !== "ignored"), ...open], (each) => each.action);
    this.#chosen = successor(this.#chosen, lanes.get(this.#chosen?.action ?? null) ?? []);
    this.#derived = { marks, open, checked: checkedSpans(marks, this.duration), lanes };
    return this.#derived;
  }

  /** @param {Video} video @param {string | null} subject */
  marksOf(video, subject) {
    return this.store.marksOf(video.id).filter((mark) => belongs(mark, video, subject));
  }

  /** Those that are sure enough, each under the action that its own has become. @param {Prediction[]} predictions */
  shownOf(predictions) {
    const heirs = new Map(this.store.actions.flatMap(({ id, merged }) => [id, ...merged].map((old) => [old, id])));
    return predictions
      .filter((each) => heirs.has(each.action) && each.confidence >= this.minConfidence)
      .map((each) =>
        heirs.get(each.action) === each.action ? each : { ...each, action: heirs.get(each.action) ?? "" },
      );
  }

  redraw() {
    this.#dirty = true;
  }

  /** After the marks or the predictions have changed. */
  refresh() {
    this.#derived = null;
    this.redraw();
  }

  /** @param {Video[]} videos @param {string | null} [first] The id of the one to open, if none is open. */
  setVideos(videos, first) {
    const [before, now] = [this.video, videos.find((video) => video.id === this.video?.id)];
    this.videos = videos;
    this.video = now ?? before;
    this.refresh();
    if (!now)
      return videos.length
        ? this.visit(videos.find(({ id }) => id === first) ?? videos.find(({ problem }) => !problem) ?? videos[0])
        : undefined;
    if (now.analysis !== before?.analysis) this.#findBoxes();
    const cameOrWent = (now.status === "missing") !== (before?.status === "missing");
    const grew = this.media && now.duration && now.duration !== this.duration;
    if (cameOrWent || grew || (this.problem && before?.problem && !now.problem)) return this.reopen();
    if (now.subjects.join("\n") !== before?.subjects.join("\n")) return this.visit(now);
  }

  /**
   * Resolves once the video can be sought in, to whether it is still the one that is wanted.
   * @param {Video} video
   * @param {string | null} [subject] By default the present one, if this video has it.
   */
  async visit(video, subject) {
    const kept = video.subjects.includes(this.subject) ? this.subject : (video.subjects[0] ?? null);
    const wanted = subject === undefined || !video.subjects.length ? kept : subject;
    const sameVideo = video.id === this.video?.id;
    if (!sameVideo || wanted !== this.subject) {
      this.leaving.send();
      Object.assign(this, { video, subject: wanted, answer: NO_ANSWER, stretch: null, played: [], chosen: null });
      this.refresh();
      this.askModel();
    }
    if (!sameVideo) this.#findBoxes();
    if (!sameVideo || !this.media) await this.reopen();
    return this.video?.id === video.id && this.media !== null;
  }

  async reopen() {
    const [video, visit] = [this.video, ++this.#visits];
    this.leaving.send();
    this.media?.player.close();
    this.#until = Infinity;
    Object.assign(this, { media: null, problem: null });
    this.setView(0, OPENING_SECONDS);
    if (!video) return;
    try {
      const playback = await this.host.playback(video);
      if (visit !== this.#visits) return;
      const frames = new Frames(playback);
      this.media = { playback, frames, player: this.host.player(video, playback, frames) };
      this.media.player.setSpeed(this.speed);
      this.#shown = { frame: -1, playing: false, jumped: true };
      this.setView(0, OPENING_SECONDS);
    } catch (error) {
      if (visit === this.#visits) this.problem = /** @type {Error} */ (error).message;
    }
    this.refresh();
  }

  /** The video cannot be shown any more, and so cannot be labelled. @param {string} problem */
  fail(problem) {
    this.leaving.send();
    this.media?.player.close();
    Object.assign(this, { media: null, problem });
    this.redraw();
  }

  async #findBoxes() {
    const { video } = this;
    this.boxes = video?.subjects.length ? "Finding the subjects…" : "";
    if (!video?.subjects.length) return;
    const boxes = await this.host.boxes(video).catch((/** @type {Error} */ error) => error.message);
    if (video.id !== this.video?.id || video.analysis !== this.video.analysis) return;
    this.boxes = boxes;
    this.redraw();
  }

  /** Of the subject that is shown. */
  get contacts() {
    const all = typeof this.boxes === "string" ? [] : this.boxes.contacts;
    return all.filter(({ first, second }) => first === this.subject || second === this.subject);
  }

  async askModel() {
    const { video, subject } = this;
    if (!video) return;
    const answer = await this.host.answer(video, subject);
    if (video.id !== this.video?.id || subject !== this.subject) return;
    this.answer = answer;
    this.refresh();
  }

  /** @param {number} time */
  seek(time) {
    if (this.media) this.showFrame(this.media.frames.at(time));
  }

  /** @param {number} frame */
  showFrame(frame) {
    if (!this.media) return;
    this.media.player.show(clamp(frame, 0, this.media.frames.last));
    this.#shown.jumped = true; // What is jumped over has not been played.
    this.#until = Infinity;
  }

  /** Plays a span once, and stops. @param {Span} span */
  playSpan({ start, end }) {
    this.seek(start);
    this.#until = end;
    this.media?.player.play();
  }

  /** @param {number} start @param {number} length */
  setView(start, length) {
    this.#show(viewFrom(start, length, this.duration));
  }

  /** @param {number} factor @param {number} [around] */
  zoom(factor, around = clamp(this.time, this.view.start, this.view.end)) {
    this.#show(zoomed(this.view, factor, around, this.duration));
  }

  /** @param {Span} span */
  reveal(span) {
    this.#show(revealing(this.view, span, this.duration));
  }

  /** @param {Span} view */
  #show(view) {
    this.view = view;
    this.redraw();
  }

  /** @param {Segment} segment */
  choose(segment) {
    this.chosen = segment;
    if (this.media) this.showFrame(this.media.frames.from(segment.start));
    this.reveal(segment);
  }

  /** Notes what is played, and turns the timeline's page when the playhead leaves it. */
  #follow() {
    if (!this.media) return;
    const [{ frames, player }, before] = [this.media, this.#shown];
    const { frame, playing } = player;
    this.#shown = { frame, playing, jumped: false };
    if (playing !== before.playing) this.redraw();
    if (frame === before.frame) return;
    if ((before.playing || playing) && !before.jumped && frame > before.frame) {
      this.played = union([...this.played, { start: toMilliseconds(frames.time(before.frame)), end: this.endTime }]);
    }
    if (this.time >= this.#until) {
      this.#until = Infinity;
      player.pause();
    }
    const { start, end } = this.view;
    if (frames.time(frame + 1) < start || this.time > end) this.#show(pagedTo(this.view, this.time, this.duration));
    this.moved.send();
  }
}

/**
 * What a chosen segment has become: the one of its kind and action that overlaps it most. A new model's prediction
 * thus takes the place of the old one's.
 * @param {Segment | null} chosen
 * @param {Segment[]} segments
 */
function successor(chosen, segments) {
  if (!chosen || segments.includes(chosen)) return chosen;
  /** @param {Segment} other */
  const shared = (other) => Math.min(other.end, chosen.end) - Math.max(other.start, chosen.start);
  const alike = segments.filter((each) => each.kind === chosen.kind && each.action === chosen.action);
  const [best] = alike
    .filter((each) => shared(each) > 0 || !byTime(each, chosen))
    .sort((a, b) => shared(b) - shared(a));
  // A part of the watched time stays chosen as that part, so that a rejection alone can be taken back.
  return (best && chosen.kind === "watched" && shared(best) === chosen.end - chosen.start ? chosen : best) ?? null;
}
