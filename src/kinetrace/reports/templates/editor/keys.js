// Runs commands and labels actions from the keyboard, and runs commands from their buttons.
import { byId, make } from "common/dom.js";

/** @import { Command } from "editor/commands.js" */
/** @import { Recorder } from "editor/recorder.js" */

/** @type {Record<string, string>} */
const NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Backspace: "Delete" };
const TYPED_IN = "input:not([type=range], [type=checkbox], [type=file]), textarea";

/** Such as "A", "Shift ←" or "Ctrl Z". Some keyboards need AltGr or Option for a bracket. @param {KeyboardEvent} event */
function nameOf(event) {
  const name = NAMES[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  const control = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  const shift = event.shiftKey && (control || event.key.startsWith("Arrow"));
  return [
    ...(control ? ["Ctrl"] : []),
    ...(event.altKey && event.key.length > 1 ? ["Alt"] : []),
    ...(shift ? ["Shift"] : []),
    name,
  ].join(" ");
}

/** A field that is being typed in takes effect, and gives the keyboard back. */
export function leaveField() {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

/** @param {Command | undefined} command */
const run = (command) => command && (command.enabled?.() ?? !command.enabled) && command.run();

/** @param {Record<string, Command>} commands @param {Recorder} recorder */
export function bindCommands(commands, recorder) {
  const { session } = recorder;
  const byKey = new Map(Object.values(commands).flatMap((command) => command.keys.map((key) => [key, command])));

  addEventListener("keydown", (event) => {
    if (!event.key || document.querySelector("dialog[open]")) return;
    const [target, name] = [/** @type {HTMLElement} */ (event.target), nameOf(event)];
    if (target.matches(TYPED_IN) && name !== "Ctrl S") return name === "Escape" && leaveField();
    if (target.matches("select, [type=range]") && event.key.startsWith("Arrow")) return;
    if (byId("editor").hidden && !name.startsWith("Ctrl")) return;
    // An action's key comes first. With Shift, a letter is still the editor's.
    const shifted = event.shiftKey && /^[A-Z]$/.test(name);
    const action = shifted ? undefined : session.store.actions.find(({ key }) => key && key.toUpperCase() === name);
    const command = byKey.get(name);
    if (!action && !command) return;
    event.preventDefault();
    // Space then presses no button when it comes up, and no list takes a letter for a choice.
    leaveField();
    if (event.repeat && (action || !command?.repeats)) return;
    if (action) recorder.press(action, event);
    else run(command);
  });
  addEventListener("keyup", (event) => recorder.release(event.code, event.timeStamp));

  const buttons = [...document.querySelectorAll("button")].filter((button) => button.dataset.command);
  for (const button of buttons) {
    button.onclick = (event) => {
      if (event.detail) button.blur(); // After a click, the arrows and Enter are not the button's.
      run(commands[button.dataset.command ?? ""]);
    };
  }

  function draw() {
    const taken = new Set(session.store.actions.map(({ key }) => key.toUpperCase()));
    /** @param {string} key */
    const shown = (key) => (taken.has(key) ? `⇧${key}` : key);
    for (const button of buttons) {
      const { enabled, keys } = commands[button.dataset.command ?? ""];
      button.disabled = enabled !== undefined && !enabled();
      const hint = button.querySelector("kbd");
      if (hint && hint.textContent !== shown(keys[0])) hint.textContent = shown(keys[0]);
    }
  }
  session.changed.listen(draw);
  session.moved.listen(() => session.media?.player.playing && session.played.length && draw());

  const explained = Object.values(commands).filter((command) => command.help);
  for (const [help, alike] of Map.groupBy(explained, (command) => command.help)) {
    byId("keys").append(
      make("div", {}, make("dt", {}, ...alike.map(({ keys }) => make("kbd", {}, keys[0]))), make("dd", {}, help)),
    );
  }
}
