// The picture, the controls beneath it, and the choice of subject.
import { button, byId, dot, make, setOptions } from "common/dom.js";
import { clock } from "common/format.js";
import { SPEEDS } from "editor/commands.js";
import { belongs } from "editor/session.js";
/** @import { Session } from "editor/session.js" */

/** @param {Session} session */
export function bindStage(session) {
  const speed = byId("speed", HTMLSelectElement);
  let [subjectsShown, actionsShown] = ["", ""];
  setOptions(
    speed,
    SPEEDS.map((each) => [String(each), `${each}×`]),
  );
  speed.onchange = () => {
    session.speed = Number(speed.value);
    session.media?.player.setSpeed(session.speed);
    speed.blur();
  };

  function drawTime() {
    const { media, time, marks, running, store } = session;
    byId("time").textContent = clock(time, 3);
    byId("frame").textContent = media ? `frame ${media.player.frame}` : "";
    const now = marks.filter(
      (mark) => mark.kind === "label" && mark.start <= time && (time < mark.end || time === mark.start),
    );
    const actions = store.actions.filter(({ id }) => running.has(id) || now.some((mark) => mark.action === id));
    if (actionsShown === JSON.stringify(actions)) return;
    actionsShown = JSON.stringify(actions);
    byId("now").replaceChildren(...actions.map(({ colour, name }) => make("span", {}, dot(colour), name)));
  }

  /** Labels can be of a subject that is no longer there, or of the whole picture. They must stay within reach. */
  function drawSubjects() {
    const { video, subject, store } = session;
    const strays = video?.subjects.length
      ? store.marksOf(video.id).filter((mark) => !video.subjects.some((name) => belongs(mark, video, name)))
      : [];
    const others = strays.map((mark) => mark.subject);
    const names = [...new Set([...(video?.subjects ?? []), ...others])];
    if (subjectsShown === JSON.stringify([names, subject])) return;
    subjectsShown = JSON.stringify([names, subject]);
    const choices = names.map((name) =>
      Object.assign(
        button(name ?? "Whole picture", () => session.video && session.visit(session.video, name), ""),
        {
          ariaPressed: String(name === subject),
        },
      ),
    );
    byId("subjects").replaceChildren(...choices);
  }

  session.moved.listen(drawTime);
  session.changed.listen(() => {
    const { media, problem, video } = session;
    const screen = byId("screen");
    if (screen.firstChild !== (media?.player.element ?? null))
      screen.replaceChildren(...(media ? [media.player.element] : []));
    byId("trouble").hidden = video !== null && !problem;
    byId("trouble-text").textContent =
      problem ?? "There are no videos yet. Put some into the folder, and they appear here.";
    byId("play").classList.toggle("playing", media?.player.playing ?? false);
    speed.value = String(session.speed);
    drawSubjects();
    drawTime();
  });
}
