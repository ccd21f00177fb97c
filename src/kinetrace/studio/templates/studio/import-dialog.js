// Importing label files, and taking the names of folders as labels.
import { byId, make } from "common/dom.js";
import { counted } from "common/format.js";
import { imported } from "editor/importing.js";
import { notify } from "editor/notices.js";
import { Refusal } from "editor/store.js";
import { ask } from "studio/api.js";

/** @import { Row } from "editor/importing.js" */
/** @import { Session } from "editor/session.js" */
/** @import { Group, Video } from "editor/types.js" */

/** @param {File} file @returns {Promise<[string, string]>} */
const inBase64 = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve([file.name, String(reader.result).split(",")[1] ?? ""]);
    reader.onerror = () => reject(new Refusal(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });

/** @param {Session} session @param {import("studio/sync.js").Sync} sync */
export function bindImport({ store }, sync) {
  const [dialog, form] = [byId("import", HTMLDialogElement), byId("import-form", HTMLFormElement)];
  const report = byId("import-report");
  byId("open-import").onclick = () => {
    report.replaceChildren();
    dialog.showModal();
  };

  /** @param {FormData} stated */
  async function run(stated) {
    await sync.settled(); // The server matches the labels to the subjects that it knows.
    const files = /** @type {File[]} */ (stated.getAll("files"));
    /** @param {string} name */
    const text = (name) => String(stated.get(name) ?? "").trim() || null;
    const columns = ["video", "label", "start", "end"]
      .map((role) => [role, text(`column-${role}`)])
      .filter(([, heading]) => heading);
    /** @type {{ rows: Row[], groups: Record<string, string>, replacing: boolean, notes: string[] }} */
    const { rows, groups, replacing, notes } = await ask("import", {
      files: Object.fromEntries(await Promise.all(files.map(inBase64))),
      all_watched: stated.has("all-watched"),
      modifiers: stated.has("modifiers"),
      format: text("format"),
      unit: text("unit"),
      encoding: text("encoding"),
      rate: Number(text("rate")) || null,
      only: [text("only") ?? []].flat(),
      columns: Object.fromEntries(columns),
    });
    const grouping = Object.entries(groups)
      .filter(([video]) => !store.get(`group ${video}`))
      .map(([video, name]) => ({
        before: null,
        after: /** @type {Group} */ ({ kind: "group", id: `group ${video}`, video, name }),
      }));
    const changes = [...imported(store, rows, replacing || stated.has("replacing")), ...grouping];
    store.commit(`Import ${files.map(({ name }) => name).join(", ")}`, changes);
    const labels = counted(rows.filter((row) => row.kind === "label").length, "label");
    const videos = counted(new Set(rows.map((row) => row.video)).size, "video");
    return { summary: changes.length ? `Imported ${labels} of ${videos}.` : `All ${labels} are here already.`, notes };
  }

  form.onsubmit = async (event) => {
    event.preventDefault();
    const submit = byId("import-run", HTMLButtonElement);
    submit.disabled = true;
    report.replaceChildren("Reading…");
    try {
      const { summary, notes } = await run(new FormData(form));
      report.replaceChildren(make("b", {}, summary), make("ul", {}, ...notes.map((note) => make("li", {}, note))));
      if (notes.length) return;
      dialog.close();
      notify(summary);
    } catch (error) {
      const remedy = /--[a-z]/.test(String(error))
        ? " The options that it names are above, under “State the layout”."
        : "";
      report.replaceChildren(make("span", { className: "danger" }, /** @type {Error} */ (error).message + remedy));
    } finally {
      submit.disabled = false;
    }
  };
}

/**
 * Folders may as well be days or animals, so their names become labels only when the person says so.
 * @param {Session} session
 */
export function bindFolderLabels(session) {
  const { store } = session;
  /** @param {Video} video */
  const folderOf = ({ name }) => (name.includes("/") ? name.split("/")[0] : null);
  const unlabelled = () =>
    session.videos.filter((video) => folderOf(video) && !video.problem && !store.marksOf(video.id).length);
  let declined = false;

  async function label() {
    notify("Measuring the clips…");
    /** @type {Row[]} */
    const rows = [];
    for (const video of unlabelled()) {
      const end = video.duration ?? (await session.host.playback(video).catch(() => null))?.duration;
      if (end) rows.push({ kind: "label", video: video.id, subject: null, label: folderOf(video), start: 0, end });
    }
    store.commit("Label clips by their folders", imported(store, rows, false));
    notify(`Labelled ${counted(rows.length, "clip")} by the names of their folders.`);
  }
  for (const id of ["use-folders", "import-folders"]) {
    byId(id).onclick = () => {
      byId("import", HTMLDialogElement).close();
      return label();
    };
  }
  byId("keep-folders").onclick = () => {
    declined = true;
    session.redraw();
  };
  session.changed.listen(() => {
    const folders = [...new Set(session.videos.flatMap((video) => folderOf(video) ?? []))];
    byId("import-folders").hidden = !folders.length;
    byId("folders").hidden = declined || folders.length < 2 || store.actions.length > 0;
    byId("folder-names").textContent = folders.slice(0, 4).join(", ") + (folders.length > 4 ? "…" : "");
  });
}
