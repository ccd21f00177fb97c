// The editor's commands. Each may have keys, and is run by any button whose data-command names it.
import { byId } from "common/dom.js";
import { notify } from "editor/notices.js";
import { byTime, clamp } from "editor/spans.js";
import { isMark, Refusal } from "editor/store.js";
/** @import { Labelling } from "editor/labelling.js" */
/** @import { Edit, Segment } from "editor/types.js" */

/**
 * @typedef {object} Command
 * @property {string[]} keys As `keys.js` names them.
 * @property {string} help Commands with the same text share a line of the help.
 * @property {() => unknown} run
 * @property {() => unknown} [enabled]
 * @property {boolean} [repeats] Whether it goes on while its key is held.
 */

export const SPEEDS = [0.25, 0.5, 1, 1.5, 2, 4, 8];
const ZOOM_FACTOR = 1.6;
const NEW_SECONDS = 1;

/** @param {Labelling["session"]} session @returns {Record<string, Command>} */
function moving(session) {
  const enabled = () => session.media;
  /** @param {string} help @param {string[]} keys @param {() => unknown} run */
  const command = (help, keys, run, repeats = true) => ({ help, keys, run, enabled, repeats });

  function play() {
    if (!session.media) return;
    const { player, frames } = session.media;
    if (player.playing) return player.pause();
    if (player.frame === frames.last) session.showFrame(0);
    player.play();
  }
  /** @param {number} direction */
  function step(direction) {
    const player = session.media?.player;
    player?.pause();
    session.showFrame((player?.frame ?? 0) + direction);
  }
  /** @param {number} direction */
  const jump = (direction) => session.showFrame(session.media?.frames.nearest(session.time + direction) ?? 0);
  /** @param {number} direction */
  function changeSpeed(direction) {
    session.speed = SPEEDS[clamp(SPEEDS.indexOf(session.speed) + direction, 0, SPEEDS.length - 1)];
    session.media?.player.setSpeed(session.speed);
    session.redraw();
  }
  /** @param {number} direction */
  function neighbour(direction) {
    const { segments, chosen, time } = session;
    const at = chosen ? segments.indexOf(chosen) : -1;
    const from = chosen ?? { start: time, end: time };
    const near =
      direction > 0
        ? segments.find((each) => byTime(each, from) >= 0)
        : segments.findLast((each) => each.start < from.start);
    const next = at < 0 ? near : segments[at + direction];
    if (next) session.choose(next);
  }
  /** @param {number} direction */
  function otherVideo(direction) {
    const video = session.videos[session.videos.findIndex(({ id }) => id === session.video?.id) + direction];
    if (video) session.visit(video);
  }
  function nextSubject() {
    const { video, subject } = session;
    if (video) session.visit(video, video.subjects[(video.subjects.indexOf(subject) + 1) % video.subjects.length]);
  }
  return {
    play: command("Play or pause", ["Space"], play, false),
    back: command("One frame", ["←"], () => step(-1)),
    forward: command("One frame", ["→"], () => step(1)),
    rewind: command("One second", ["Shift ←"], () => jump(-1)),
    skip: command("One second", ["Shift →"], () => jump(1)),
    slower: command("Slower, faster", ["↓"], () => changeSpeed(-1)),
    faster: command("Slower, faster", ["↑"], () => changeSpeed(1)),
    zoomOut: command("Zoom; also Ctrl and the wheel", ["-"], () => session.zoom(1 / ZOOM_FACTOR)),
    zoomIn: command("Zoom; also Ctrl and the wheel", ["+", "="], () => session.zoom(ZOOM_FACTOR)),
    previous: command("Previous, next segment", ["J"], () => neighbour(-1)),
    next: command("Previous, next segment", ["K"], () => neighbour(1)),
    previousVideo: { help: "Previous, next video", keys: ["PageUp"], run: () => otherVideo(-1) },
    nextVideo: { help: "Previous, next video", keys: ["PageDown"], run: () => otherVideo(1) },
    nextSubject: { help: "Next subject", keys: ["S"], run: nextSubject, enabled: () => session.video?.subjects.length },
  };
}

/** @param {Labelling} labelling @returns {Record<string, Command>} */
function deciding(labelling) {
  const { session } = labelling;
  /** @param {string} help @param {string[]} keys @param {(chosen: Segment) => unknown} run @param {string[]} kinds */
  const ofChosen = (help, keys, run, kinds = ["prediction", "label", "watched"]) => ({
    help,
    keys,
    run: () => session.chosen && run(session.chosen),
    enabled: () => session.media && kinds.includes(session.chosen?.kind ?? ""),
  });
  /** @param {Segment} chosen @param {"start" | "end"} edge */
  function moveEdge(chosen, edge) {
    const { time, endTime } = session;
    labelling.change(
      chosen,
      chosen.start === chosen.end ? { start: time, end: time } : { [edge]: edge === "end" ? endTime : time },
    );
  }
  function add() {
    const action = session.store.action(session.chosen?.action ?? null) ?? session.store.actions[0];
    if (!action) throw new Refusal("Name an action first, below the timeline.");
    labelling.add(action.id, { start: session.time, end: session.time + (action.instant ? 0 : NEW_SECONDS) });
  }
  /** @param {boolean} accepting */
  function watch(accepting) {
    const { pending } = labelling;
    labelling.watch(pending, accepting ? labelling.predictionsIn(pending) : []);
    session.stretch = null;
  }
  return {
    accept: ofChosen("Accept the prediction", ["A"], (chosen) => labelling.change(chosen), ["prediction"]),
    delete: ofChosen("Reject a prediction, or remove a label", ["D", "Delete"], (chosen) => labelling.delete(chosen)),
    unreview: ofChosen(
      "Back to unreviewed",
      ["U"],
      (chosen) => chosen.kind !== "prediction" && labelling.unreview(chosen),
      ["label", "watched"],
    ),
    startHere: ofChosen("Start, end at this frame", ["["], (chosen) => moveEdge(chosen, "start")),
    endHere: ofChosen("Start, end at this frame", ["]"], (chosen) => moveEdge(chosen, "end")),
    add: { help: "Add a label here", keys: ["N"], run: add, enabled: () => session.media },
    watched: {
      help: "What was played is watched",
      keys: ["W"],
      run: () => watch(false),
      enabled: () => labelling.pending.length,
    },
    acceptAll: {
      help: "The same, accepting its predictions",
      keys: ["C"],
      run: () => watch(true),
      enabled: () => labelling.predictionsIn(labelling.pending).length,
    },
    empty: {
      help: "Nothing happens in this gap",
      keys: ["E"],
      run: () => labelling.gap && labelling.watch([labelling.gap]),
      enabled: () => session.media,
    },
    watchedAll: {
      help: "",
      keys: [],
      run: () => labelling.watch([{ start: 0, end: session.duration }]),
      enabled: () => session.media,
    },
  };
}

/** @param {Labelling} labelling @returns {Record<string, Command>} */
export function editorCommands(labelling) {
  const { session } = labelling;
  const { store } = session;

  /** Shows the place of what was undone or redone. @param {Edit | null} edit */
  async function show(edit) {
    if (!edit) return;
    notify(edit.title);
    const marks = edit.changes.flatMap(({ before, after }) => [before, after]).filter(isMark);
    const mark = marks.find((each) => each.kind === "label") ?? marks[0];
    const video = session.videos.find(({ id }) => id === mark?.video);
    if (!video || marks.some((each) => each.video !== video.id) || !(await session.visit(video, mark.subject))) return;
    if (mark.end < session.view.start || mark.start > session.view.end) session.reveal(mark);
  }
  function cancel() {
    Object.assign(session, { chosen: null, stretch: null });
    session.running.clear();
  }
  return {
    ...moving(session),
    ...deciding(labelling),
    cancel: { help: "Choose nothing; drop an unfinished label", keys: ["Escape"], run: cancel },
    undo: { help: "Undo", keys: ["Ctrl Z"], run: () => show(store.undo()), enabled: () => store.undoable.length },
    redo: {
      help: "Redo",
      keys: ["Ctrl Y", "Ctrl Shift Z"],
      run: () => show(store.redo()),
      enabled: () => store.redoable.length,
    },
    help: { help: "", keys: ["?"], run: () => byId("help", HTMLDialogElement).showModal() },
  };
}
