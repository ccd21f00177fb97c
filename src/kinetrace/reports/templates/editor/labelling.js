// What a person can say of a video, each as one edit.
import { clock, counted } from "common/format.js";
import { Draft } from "editor/draft.js";
import { seenSpans } from "editor/predictions.js";
import { byTime, secondsIn, seenWith, toMilliseconds, touching, union, within, without } from "editor/spans.js";
import { Refusal } from "editor/store.js";

/** @import { Session } from "editor/session.js" */
/** @import { Mark, Prediction, Segment, Span } from "editor/types.js" */

const OPEN_SECONDS = 0.1;

/** @param {Mark} mark */
const isIgnored = (mark) => mark.kind === "ignored";
/** @param {Mark} mark */
const isNoLabel = (mark) => mark.kind !== "label";

/** The accepted part of a prediction, reaching into any labels that it continues. @param {Prediction} prediction @param {Span} part */
const carriedOn = ({ continues = [] }, part) =>
  part.start < part.end ? union([part, ...touching(continues, part)])[0] : part;

export class Labelling {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
  }

  /** A label made by hand overrules any prediction under it. @param {string} action @param {Span} span */
  add(action, span) {
    const [draft, fitted] = [this.#draft(), this.#fitted(span)];
    // It carries on any label that was left open where the person stopped looking.
    const own = draft.marks.filter((mark) => mark.action === action);
    const openings = own.filter(
      (mark) => isIgnored(mark) && mark.end - mark.start < 2 * OPEN_SECONDS && within(mark, [fitted]).length,
    );
    const continued = own.filter((mark) => mark.kind === "label" && touching(openings, mark).length);
    const joined = continued.length ? union([fitted, ...openings, ...continued]) : [fitted];
    draft.cut(
      joined.map((each) => this.#seen(each)),
      isIgnored,
    );
    draft.add("label", action, joined);
    this.#leaveOpen(draft, this.session.stretch ? [this.session.stretch] : []);
    this.#commit(`Label ${this.#describe({ ...fitted, action })}`, draft, action, fitted);
  }

  /**
   * Gives a segment another action or other edges. With neither, it accepts a prediction.
   * @param {Segment} segment
   * @param {{ action?: string, start?: number, end?: number }} [changes]
   */
  change(segment, changes = {}) {
    const [draft, changed] = [this.#draft(), { ...segment, ...changes }];
    const [span, { action }] = [this.#fitted(changed), changed];
    if (segment.kind === "prediction") {
      this.#review(draft, segment, [segment, span]);
      draft.cut([this.#seen(span)], (mark) => isIgnored(mark) && mark.action === action);
      draft.add("label", action, [action === segment.action ? carriedOn(segment, span) : span]);
    } else if (segment.kind === "label") {
      draft.remove(segment);
      draft.cut(without([this.#seen(span)], [this.#seen(segment)]), isIgnored);
      draft.add("label", action, [span], segment.subject);
    } else {
      draft.cut([segment], (mark) => mark.kind === segment.kind);
      draft.add(segment.kind, action, span.start < span.end ? [span] : []);
    }
    const verb = segment.kind === "prediction" ? "Accept" : "Change";
    this.#commit(`${verb} ${this.#describe({ ...span, action })}`, draft, action, span);
  }

  /** Rejects a prediction, which says that its time was watched; or removes a mark. @param {Segment} segment */
  delete(segment) {
    const draft = this.#draft();
    if (segment.kind === "prediction") this.#review(draft, segment, [segment]);
    else if (segment.kind === "label") draft.remove(segment);
    else draft.cut([segment], (mark) => mark.kind === segment.kind);
    this.#commit(`${segment.kind === "prediction" ? "Reject" : "Remove"} ${this.#describe(segment)}`, draft);
    const seen = this.#seen(segment);
    const watched = this.session.marks.find((mark) => mark.kind === "watched" && within(seen, [mark]).length);
    this.session.chosen = watched && segment.kind === "prediction" ? { ...watched, ...seen } : null;
  }

  /** Takes back all that was said with a mark, so that any prediction there is to review again. @param {Mark} mark */
  unreview(mark) {
    const [draft, seen] = [this.#draft(), this.#seen(mark)];
    if (mark.kind === "label") draft.remove(mark);
    const labelled = union(draft.marks.filter((each) => each.kind === "label").map((each) => this.#seen(each)));
    draft.cut(without([seen], labelled), isNoLabel);
    // Under other labels, a prediction comes back only if its action is undecided there.
    const predicted = this.session
      .shownOf(this.session.answer.predictions)
      .filter(({ action }) => action === mark.action);
    const returning = predicted.flatMap((each) => within(this.#seen(each), within(seen, labelled)));
    draft.add("ignored", mark.action, returning);
    this.#commit(`Back to unreviewed: ${this.#describe(mark)}`, draft);
    this.session.chosen = this.session.open.find((each) => within(this.#seen(each), [seen]).length) ?? null;
  }

  /**
   * Says that nothing happens in some spans but what is labelled, and what is `accepted` with them.
   * @param {Span[]} spans
   * @param {Prediction[]} [accepted]
   */
  watch(spans, accepted = []) {
    const draft = this.#draft();
    draft.cut(spans, isIgnored);
    draft.add(
      "watched",
      null,
      spans.filter(({ start, end }) => start < end),
    );
    for (const [action, own] of Map.groupBy(accepted, (each) => each.action)) {
      const parts = own.flatMap((each) =>
        each.start < each.end ? within(each, spans).map((part) => carriedOn(each, part)) : [each],
      );
      draft.add("label", action, parts);
    }
    this.#leaveOpen(draft, this.session.stretch ? [this.session.stretch] : accepted.length ? spans : []);
    const what = accepted.length ? `Accept ${counted(accepted.length, "prediction")} in` : "Watched";
    this.#commit(`${what} ${clock(secondsIn(spans))} from ${clock(spans[0]?.start ?? 0)}`, draft);
  }

  /** @param {Span} span */
  unwatch(span) {
    const draft = this.#draft();
    draft.cut([span], isNoLabel);
    this.#commit(`Not watched from ${clock(span.start)} to ${clock(span.end)}`, draft);
  }

  /** The time that the buttons for watching speak of: a suggested stretch, or else what was played. */
  get pending() {
    const { stretch, played, checked } = this.session;
    return without(stretch ? [stretch] : played, checked);
  }

  /** @param {Span[]} spans */
  predictionsIn(spans) {
    if (!spans.length) return [];
    return this.session.open.filter(
      (each) => (each.start < each.end ? within(each, spans) : touching(spans, each)).length,
    );
  }

  /** The time around the playhead in which there is no segment. */
  get gap() {
    const { segments, time, duration } = this.session;
    const gaps = without([{ start: 0, end: duration }], union(segments.map((each) => this.#seen(each))));
    return gaps.find(({ start, end }) => start <= time && time < end) ?? null;
  }

  /**
   * Marks the time of one prediction as watched, but leaves the others that overlap it undecided.
   * @param {Draft} draft
   * @param {Prediction} prediction
   * @param {Span[]} spans
   */
  #review(draft, prediction, spans) {
    const seen = union(spans.map((span) => this.#seen(span)));
    draft.add("watched", null, seen);
    draft.cut(seen, (mark) => isIgnored(mark) && (mark.action ?? prediction.action) === prediction.action);
    for (const other of this.session.open) {
      const both = other.action === prediction.action ? [] : within(this.#seen(other), seen);
      // An edge that is dragged over a neighbour takes that time from it.
      const undecided = both.flatMap((span) => within(span, [this.#seen(prediction)]));
      if (undecided.length) draft.add("ignored", other.action, undecided);
    }
  }

  /**
   * A label that stops where the person stopped looking may go on. Its action is marked as undecided just beyond,
   * so that a prediction can continue it.
   * @param {Draft} draft
   * @param {Span[]} looked
   */
  #leaveOpen(draft, looked) {
    if (!looked.length) return;
    const { duration } = this.session;
    const unseen = without([{ start: 0, end: duration }], seenSpans(draft.marks, duration));
    /** @param {number} time */
    const isLimit = (time) =>
      looked.some((span) => Math.min(Math.abs(span.start - time), Math.abs(span.end - time)) < OPEN_SECONDS);
    for (const { action, start, end } of draft.marks.filter((mark) => mark.kind === "label" && mark.start < mark.end)) {
      const beyond = [start, end]
        .filter(isLimit)
        .flatMap((time) =>
          within({ start: toMilliseconds(time - OPEN_SECONDS), end: toMilliseconds(time + OPEN_SECONDS) }, unseen),
        );
      if (beyond.length) draft.add("ignored", action, beyond);
    }
  }

  #draft() {
    const { video, subject, marks, media } = this.session;
    if (!video || !media) throw new Refusal("Nothing can be labelled until the video is open.");
    return new Draft(video.id, subject, marks);
  }

  /** Edges that cross are refused, since either might be the slip. @param {Span} span */
  #fitted(span) {
    const { duration } = this.session;
    const [start, end] = [span.start, span.end].map((time) => toMilliseconds(Math.min(Math.max(time, 0), duration)));
    if (!(start <= end && start < duration))
      throw new Refusal("A segment must start within the video, and end no earlier.");
    return { start, end };
  }

  /** @param {Span} span */
  #seen(span) {
    return seenWith(span, this.session.duration);
  }

  /** @param {Span & { action: string | null }} segment */
  #describe({ action, start }) {
    return `${this.session.store.action(action)?.name ?? "watched time"} at ${clock(start)}`;
  }

  /** Chooses the mark that `action` has at `span`. @param {string} title @param {Draft} draft @param {string | null} [action] @param {Span} [span] */
  #commit(title, draft, action, span) {
    const { session } = this;
    session.store.commit(`${title} in ${session.video?.name}`, draft.changes);
    if (!span) return;
    const kind = action ? "label" : "watched";
    const around = session.marks.filter(
      (mark) => mark.kind === kind && mark.action === action && mark.start <= span.start && span.end <= mark.end,
    );
    session.chosen = around.find((mark) => !byTime(mark, span)) ?? around[0] ?? null;
  }
}
