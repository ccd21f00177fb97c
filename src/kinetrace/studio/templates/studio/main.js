// The studio: the editor on a project that the server keeps, with the views of its quality and its results.
import { byId, pageData } from "common/dom.js";
import { startEditor } from "editor/editor.js";
import { notify } from "editor/notices.js";
import { Session } from "editor/session.js";
import { Store } from "editor/store.js";
import { bindGroups } from "studio/groups.js";
import { bindHistory } from "studio/history.js";
import { serverHost } from "studio/host.js";
import { bindIdentities, bindStrays } from "studio/identities.js";
import { bindFolderLabels, bindImport } from "studio/import-dialog.js";
import { placeCommands } from "studio/places.js";
import { qualityView } from "studio/quality.js";
import { bindRelinking } from "studio/relinking.js";
import { resultsView } from "studio/results.js";
import { bindStatus } from "studio/status.js";
import { bindSubjectsPanel } from "studio/subjects-panel.js";
import { Sync } from "studio/sync.js";

/** @type {{ project: string, name: string }} */
const data = pageData();
const store = new Store();
const sync = new Sync(store, data.project);
/** @type {Session} */
const session = new Session(
  store,
  serverHost(() => session),
);

/** What each view does when it is shown. @type {Record<string, () => unknown>} */
const views = {
  editor: () => session.redraw(),
  quality: qualityView(session, sync),
  results: resultsView(session, sync, data.name, () => show("editor")),
};
const tabs = [...byId("views").querySelectorAll("button")];

/** @param {string} view */
function show(view) {
  session.media?.player.pause();
  session.leaving.send();
  for (const tab of tabs) {
    tab.ariaPressed = String(tab.value === view);
    byId(tab.value).hidden = tab.value !== view;
  }
  views[view]();
}
for (const tab of tabs) tab.onclick = () => show(tab.value);

startEditor(session, ({ labelling }) => ({
  ...placeCommands(labelling, sync),
  save: { help: "", keys: ["Ctrl S"], run: () => notify("Every edit is saved as you make it.") },
}));
bindStatus(sync);
bindImport(session, sync);
bindFolderLabels(session);
bindHistory(store, sync);
bindGroups(session);
bindRelinking(session);
bindSubjectsPanel(session);
bindIdentities(session);
bindStrays(session);

// A reload goes back to the same video.
const LAST_VIDEO = `kinetrace video ${data.project}`;
session.leaving.listen(() => queueMicrotask(() => sessionStorage.setItem(LAST_VIDEO, session.video?.id ?? "")));
sync.listed.listen((videos) => session.setVideos(videos, sessionStorage.getItem(LAST_VIDEO)));

let model = "";
sync.worked.listen((work) => {
  if (work.model !== model) session.askModel();
  model = work.model;
});
sync.run();
