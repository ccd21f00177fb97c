// Gives the labels of a video that has gone to another, such as a copy of it in another format.
import { byId, setOptions } from "common/dom.js";
import { Draft } from "editor/draft.js";
import { Refusal } from "editor/store.js";

/** @import { Session } from "editor/session.js" */

const SAME_LENGTH_SECONDS = 0.5;

/** @param {Session} session */
export function bindRelinking(session) {
  const [{ store }, heir] = [session, byId("heir", HTMLSelectElement)];
  session.changed.listen(() => {
    const { video, videos } = session;
    const possible =
      video?.status === "missing" ? videos.filter((each) => each.status !== "missing" && each.duration) : [];
    byId("relinking").hidden = !possible.length;
    const namesakeFirst = possible.sort(
      (one, other) => Number(other.name === video?.name) - Number(one.name === video?.name),
    );
    setOptions(
      heir,
      namesakeFirst.map(({ id, name }) => [id, name]),
    );
  });
  byId("relink").onclick = () => {
    const [old, video] = [session.video, session.videos.find(({ id }) => id === heir.value)];
    if (!old || !video?.duration) return;
    const [marks, duration] = [store.marksOf(old.id), video.duration];
    if (marks.some(({ start, end }) => start >= duration || end > duration + SAME_LENGTH_SECONDS)) {
      throw new Refusal(`${video.name} ends before these labels do, so it cannot be the same recording.`);
    }
    const draft = new Draft(video.id, null, store.marksOf(video.id));
    draft.addAll(marks.map((mark) => ({ ...mark, end: Math.min(mark.end, duration) })));
    store.commit(`Move the labels of ${old.name} to ${video.name}`, [
      ...marks.map((before) => ({ before, after: null })),
      ...draft.changes,
    ]);
    session.visit(video);
  };
}
