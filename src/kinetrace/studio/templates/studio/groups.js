// The dialog that says which person or animal each video shows, so that a test holds out all of theirs together.
import { byId, make } from "common/dom.js";
import { tidy } from "editor/actions.js";
/** @import { Session } from "editor/session.js" */
/** @import { Group } from "editor/types.js" */

/** @param {Session} session */
export function bindGroups(session) {
  const [{ store }, dialog] = [session, byId("groups", HTMLDialogElement)];
  byId("open-groups").onclick = () => {
    const known = new Map(store.all("group").map((group) => [group.video, group]));
    const fields = session.videos.map((video) => {
      const field = make("input", { type: "text", maxLength: 200, value: known.get(video.id)?.name ?? "" });
      return { video, field };
    });
    byId("group-list").replaceChildren(
      ...fields.map(({ video, field }) => make("label", {}, make("span", {}, video.name), field)),
    );
    byId("group-by-folder").onclick = () => {
      for (const { video, field } of fields) field.value = video.name.split("/").at(-2) ?? field.value;
    };
    byId("group-form").onsubmit = (event) => {
      event.preventDefault();
      const changes = fields.flatMap(({ video, field }) => {
        const [before, name] = [known.get(video.id) ?? null, tidy(field.value)];
        /** @type {Group | null} */
        const after = name ? { kind: "group", id: `group ${video.id}`, video: video.id, name } : null;
        return before?.name === after?.name ? [] : [{ before, after }];
      });
      store.commit("Change the groups", changes);
      dialog.close();
    };
    dialog.showModal();
  };
}
