// The review page: the editor on predictions that the page itself holds. It needs no server.
import { byId, download, pageData } from "common/dom.js";
import { counted } from "common/format.js";
import { newAction } from "editor/actions.js";
import { startEditor } from "editor/editor.js";
import { imported } from "editor/importing.js";
import { notify } from "editor/notices.js";
import { unreviewed } from "editor/predictions.js";
import { Session } from "editor/session.js";
import { Refusal, Store } from "editor/store.js";
import { VideoPlayer } from "editor/video-player.js";
import { labelFile, readLabelFile } from "review/label-file.js";
import { signatureOf } from "review/signature.js";
import { Storage } from "review/storage.js";

/** @import { Action, Boxes, Playback, Prediction, Video } from "editor/types.js" */

/**
 * @typedef {Video & { address: string, file: string, signature: string, playback: Playback, boxes: Boxes,
 *   events: [subject: string | null, label: string, start: number, end: number, confidence: number][] }} PageVideo
 * @type {{ videos: PageVideo[], classes: string[], file: string, wording: import("review/label-file.js").Wording }}
 */
const data = pageData();
const byVideo = new Map(data.videos.map((video) => [video.id, video]));
/** @param {Video} video */
const pageVideo = ({ id }) => /** @type {PageVideo} */ (byVideo.get(id));

/** @param {Video} video @param {string | null} subject @returns {Prediction[]} */
const predictionsOf = (video, subject) =>
  pageVideo(video)
    .events.filter(([whose]) => whose === subject)
    .map(([, label, start, end, confidence]) => ({
      kind: "prediction",
      action: `class ${label}`,
      start,
      end,
      confidence,
    }));

const store = new Store();
/** @type {Session} */
const session = new Session(store, {
  playback: async (video) => pageVideo(video).playback,
  boxes: async (video) => pageVideo(video).boxes,
  answer: async (video, subject) => ({ predictions: predictionsOf(video, subject), curves: null }),
  player: (video, _, frames) =>
    new VideoPlayer(pageVideo(video).address, frames, () =>
      session.fail(`The video ${pageVideo(video).file} is not where it was, or this browser cannot play it.`),
    ),
});

/** @type {Action[]} */
const classes = [];
for (const name of data.classes) {
  const events = data.videos.flatMap((video) => video.events).filter(([, label]) => label === name);
  const instant = events.length > 0 && events.every(([, , start, end]) => start === end);
  classes.push({ ...newAction(name, classes, instant), id: `class ${name}`, name });
}
const storage = new Storage(store, new Set(byVideo.keys()), classes);

/** @param {string} id @param {(file: File) => Promise<void>} use */
function onFile(id, use) {
  const input = byId(id, HTMLInputElement);
  input.onchange = async () => {
    const [file] = input.files ?? [];
    input.value = ""; // Choosing the same file again is then a change too.
    if (file) await use(file);
  };
}

onFile("find", async (file) => {
  if (!session.video) return;
  const video = pageVideo(session.video);
  if ((await signatureOf(file)) !== video.signature)
    throw new Refusal(`${file.name} is not the video that this page was made with.`);
  video.address = URL.createObjectURL(file);
  session.reopen();
});

onFile("saved-file", async (file) => {
  const { rows, strangers } = readLabelFile(await file.text(), session.videos, data.wording);
  store.commit(`Load ${file.name}`, imported(store, rows, true));
  const left = strangers.length
    ? ` Left out ${counted(strangers.length, "video")} not on this page, such as ${strangers[0]}.`
    : "";
  notify(`Loaded ${counted(rows.filter((row) => row.kind === "label").length, "label")}.${left}`, left !== "");
});

const threshold = byId("threshold", HTMLInputElement);
threshold.oninput = () => {
  byId("least").textContent = `${threshold.value}%`;
  session.minConfidence = (threshold.valueAsNumber - 0.5) / 100; // Confidences are shown rounded.
  session.refresh();
  countReviewed();
};
threshold.onpointerup = () => threshold.blur();

function countReviewed() {
  let [all, open] = [0, 0];
  for (const video of data.videos) {
    for (const subject of video.subjects.length ? video.subjects : [null]) {
      const predictions = session.shownOf(predictionsOf(video, subject)).map((each, number) => ({ ...each, number }));
      const left = unreviewed(predictions, session.marksOf(video, subject), video.playback.duration);
      all += predictions.length;
      open += new Set(left.map((each) => each.number)).size;
    }
  }
  byId("progress").textContent = `${all - open} of ${all} reviewed${storage.unsaved ? ", not saved" : ""}`;
}
store.changed.listen(() => queueMicrotask(countReviewed));
countReviewed();

startEditor(session, (recorder) => ({
  load: { help: "", keys: [], run: () => byId("saved-file").click() },
  save: {
    help: "Save the labels",
    keys: ["Ctrl S"],
    enabled: () => store.marks.length || session.running.size,
    run() {
      recorder.stopAll();
      download(new Blob([labelFile(store, session.videos, data.wording)], { type: "text/csv" }), data.file);
      storage.setUnsaved(false);
      countReviewed();
    },
  },
}));
session.setVideos(data.videos.map(({ id, name, duration, subjects }) => ({ id, name, duration, subjects })));
