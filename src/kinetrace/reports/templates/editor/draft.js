// Collects changes to the marks of one video, to be committed as one edit.
import { outside, union } from "editor/spans.js";
import { newId } from "editor/store.js";
/** @import { Change, Mark, MarkKind, Span } from "editor/types.js" */

export class Draft {
  #original;

  /** @param {string} video @param {string | null} subject Whose the new marks are. @param {Mark[]} marks */
  constructor(video, subject, marks) {
    this.video = video;
    this.subject = subject;
    this.marks = marks;
    this.#original = marks;
  }

  /**
   * New spans become one with any that they overlap.
   * @param {MarkKind} kind
   * @param {string | null} action
   * @param {Span[]} spans
   * @param {string | null} [subject]
   */
  add(kind, action, spans, subject = this.subject) {
    const alike = new Set(
      this.marks.filter((each) => each.kind === kind && each.action === action && each.subject === subject),
    );
    const known = new Map([...alike].map((mark) => [`${mark.start} ${mark.end}`, mark]));
    const joined = union([...alike, ...spans], kind !== "label").map(
      ({ start, end }) =>
        known.get(`${start} ${end}`) ?? { kind, id: newId(), video: this.video, subject, action, start, end },
    );
    this.marks = [...this.marks.filter((mark) => !alike.has(mark)), ...joined];
  }

  /** Of any kinds, actions and subjects. @param {Omit<Mark, "id" | "video">[]} marks */
  addAll(marks) {
    for (const alike of Map.groupBy(marks, ({ kind, action, subject }) =>
      JSON.stringify([kind, action, subject]),
    ).values()) {
      this.add(alike[0].kind, alike[0].action, alike, alike[0].subject);
    }
  }

  /** @param {Mark} mark */
  remove({ id }) {
    this.marks = this.marks.filter((mark) => mark.id !== id);
  }

  /** Takes some time out of the marks that are `meant`. @param {Span[]} spans @param {(mark: Mark) => boolean} meant */
  cut(spans, meant) {
    const holes = union(spans);
    this.marks = this.marks.flatMap((mark) => {
      const rests = meant(mark) ? outside(mark, holes) : [mark];
      if (rests[0]?.start === mark.start && rests[0].end === mark.end) return [mark];
      return rests.map((rest) => ({ ...mark, ...rest, id: newId() }));
    });
  }

  /** @returns {Change[]} */
  get changes() {
    const [then, now] = [new Set(this.#original), new Set(this.marks)];
    return [
      ...this.#original.filter((mark) => !now.has(mark)).map((before) => ({ before, after: null })),
      ...this.marks.filter((mark) => !then.has(mark)).map((after) => ({ before: null, after })),
    ];
  }
}
