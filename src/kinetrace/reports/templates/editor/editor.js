// Puts the editor together. The studio and the review page each give it a session, and commands of their own.
import { bindNewActions } from "editor/action-dialog.js";
import { bindBoxes } from "editor/boxes.js";
import { editorCommands } from "editor/commands.js";
import { bindInspector } from "editor/inspector.js";
import { bindCommands } from "editor/keys.js";
import { Labelling } from "editor/labelling.js";
import { showRefusals } from "editor/notices.js";
import { Recorder } from "editor/recorder.js";
import { bindStage } from "editor/stage.js";
import { Timeline } from "editor/timeline.js";
import { bindVideoList } from "editor/video-list.js";
/** @import { Command } from "editor/commands.js" */
/** @import { Session } from "editor/session.js" */

/** @param {Session} session @param {(recorder: Recorder) => Record<string, Command>} ownCommands */
export function startEditor(session, ownCommands) {
  const labelling = new Labelling(session);
  const recorder = new Recorder(labelling);
  showRefusals();
  bindStage(session);
  bindBoxes(session);
  bindVideoList(session);
  bindInspector(labelling);
  bindNewActions(session);
  bindCommands({ ...editorCommands(labelling), ...ownCommands(recorder) }, recorder);
  new Timeline(recorder);
  for (const close of document.querySelectorAll("dialog .close")) {
    close.addEventListener("click", () => close.closest("dialog")?.close());
  }
}
