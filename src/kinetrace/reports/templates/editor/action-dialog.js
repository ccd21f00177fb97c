// The field that names a new action, and the dialog that changes, merges or removes one.
import { byId, setOptions } from "common/dom.js";
import { counted } from "common/format.js";
import { newAction, removeAction, reopen, saveAction, tidy } from "editor/actions.js";
import { ask, notify } from "editor/notices.js";
/** @import { Session } from "editor/session.js" */
/** @import { Store } from "editor/store.js" */
/** @import { Action } from "editor/types.js" */

/** @param {Session} session */
export function bindNewActions(session) {
  const { store } = session;
  const [name, instant, exclusive] = ["new-name", "new-instant", "exclusive"].map((id) => byId(id, HTMLInputElement));
  byId("new-action").onsubmit = (event) => {
    event.preventDefault();
    const action = newAction(name.value, store.actions, instant.checked);
    saveAction(store, action);
    Object.assign(name, { value: "" }).blur();
    instant.checked = false;
    const use = action.instant ? `at each “${action.name}”` : `to start and stop “${action.name}”, or hold it down`;
    if (action.key) notify(`Press ${action.key.toUpperCase()} ${use}.`);
    const earlier = [...store.marks];
    if (earlier.some((mark) => mark.kind === "watched"))
      ask(`Does “${action.name}” occur in the time that you have marked as watched?`, {
        "No, or I will label it": () => {},
        "Perhaps: uncheck that time": () => store.action(action.id) && reopen(store, action, earlier, session.videos),
      });
  };
  exclusive.onchange = () =>
    store.put("Change whether actions overlap", { ...store.settings, exclusive: exclusive.checked });
  session.changed.listen(() => {
    exclusive.checked = store.settings.exclusive;
    byId("no-actions").hidden = store.actions.length > 0;
  });
}

/** @param {Store} store @param {Action} action */
export function editAction(store, action) {
  const [dialog, heir] = [byId("action", HTMLDialogElement), byId("action-heir", HTMLSelectElement)];
  const [name, key, colour, instant] = ["name", "key", "colour", "instant"].map((part) =>
    byId(`action-${part}`, HTMLInputElement),
  );
  const others = store.actions.filter((other) => other.id !== action.id);
  const labels = counted(
    store.marks.filter((mark) => mark.kind === "label" && mark.action === action.id).length,
    "label",
  );
  [name.value, key.value, colour.value, instant.checked] = [action.name, action.key, action.colour, action.instant];
  key.onfocus = () => key.select();
  setOptions(
    heir,
    others.map((other) => [other.id, other.name]),
  );
  byId("action-merging").hidden = !others.length;
  byId("action-remove").textContent = `Remove with its ${labels}`;

  /** @param {(current: Action) => void} act Given the action as it is now, which another tab may have changed. */
  const closing = (act) => (/** @type {Event} */ event) => {
    event.preventDefault();
    const current = store.action(action.id);
    if (current) act(current);
    dialog.close();
  };
  byId("action-form").onsubmit = closing((current) =>
    saveAction(store, {
      ...current,
      name: tidy(name.value),
      key: key.value.toLowerCase(),
      colour: colour.value,
      instant: instant.checked,
    }),
  );
  byId("action-merge").onclick = closing(
    (current) => store.action(heir.value) && removeAction(store, current, store.action(heir.value)),
  );
  byId("action-remove").onclick = closing((current) => {
    removeAction(store, current, null);
    notify(`Removed “${current.name}” with its ${labels}. Undo brings them back.`);
  });
  dialog.showModal();
}
