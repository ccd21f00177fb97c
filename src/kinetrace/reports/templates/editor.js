const NUDGE_SECONDS = 0.1, NEW_SECONDS = 1, CLOSEST_SECONDS = 4, EDGE_PIXELS = 6, RULER_PIXELS = 90;
const RULER_STEPS = [0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600];
const player = byId("player"), track = byId("track"), view = byId("window");
let video = 0, chosen = null, drag = null;
const buttons = new Map();

const duration = () => data.videos[video].duration;
const isShown = (each) => each.state !== "open" || Math.round(100 * each.confidence) >= byId("threshold").valueAsNumber;
const shown = () => review.videos[video].filter(isShown).sort((one, other) => one.start - other.start);
const bounded = (time) => Math.round(1000 * Math.min(Math.max(time, 0), duration())) / 1000;
const along = (time) => `${(100 * time) / duration()}%`;
const timeAt = (event) => ((event.clientX - track.getBoundingClientRect().left) / track.offsetWidth) * duration();

function place(button, { start, end }) {
  Object.assign(button.style, { left: along(start), width: along(end - start) });
}

function buttonFor(each) {
  const text = { open: percent(each.confidence), accepted: "✓", deleted: "✕" }[each.state];
  const what = each.state === "deleted" ? "No action" : each.label;
  const title = `${what}, ${clock(each.start)} to ${clock(each.end)}, ${each.state === "open" ? text : "reviewed"}`;
  const button = make("button", { className: `segment ${each.state}`, title, ariaLabel: title, tabIndex: -1 }, text);
  button.segment = each;
  place(button, each);
  return button;
}

// Only the segments that came or went are touched, so a thousand stay quick.
function draw() {
  const lanes = byId("lanes").children, wanted = new Set(shown()), hadFocus = track.contains(document.activeElement);
  for (const [each, button] of buttons) {
    if (wanted.has(each)) continue;
    button.remove();
    buttons.delete(each);
  }
  for (const each of wanted) {
    if (buttons.has(each)) continue;
    buttons.set(each, buttonFor(each));
    lanes[each.state === "deleted" ? data.classes.length : data.classes.indexOf(each.label)].append(buttons.get(each));
  }
  if (!wanted.has(chosen)) chosen = null;
  const [entry] = chosen ? [chosen] : wanted;
  for (const [each, button] of buttons) {
    if (button.ariaPressed !== String(each === chosen)) button.ariaPressed = String(each === chosen);
    if ((button.tabIndex === 0) !== (each === entry)) button.tabIndex = each === entry ? 0 : -1;
  }
  if (hadFocus) buttons.get(chosen)?.focus({ preventScroll: true });
  drawPanel();
}

function drawPanel() {
  const all = review.videos.flat().filter(isShown), reviewed = all.filter((each) => each.state !== "open").length;
  byId("progress").textContent = `${reviewed} of ${all.length} reviewed${review.unsaved ? ", not saved" : ""}`;
  byId("least").textContent = `${byId("threshold").value}%`;
  byId("save").disabled = !reviewed;
  byId("undo").disabled = !review.history.length;
  byId("fields").disabled = !chosen;
  const states = { open: `To review: ${percent(chosen?.confidence)}`, accepted: "Accepted", deleted: "No action" };
  byId("state").textContent = states[chosen?.state] ?? "No segment chosen";
  byId("label").selectedIndex = chosen?.state === "deleted" ? -1 : data.classes.indexOf(chosen?.label);
  for (const edge of ["start", "end"]) byId(edge).value = chosen?.[edge] ?? "";
}

function drawRuler() {
  const perPixel = duration() / track.offsetWidth, marks = [];
  const step = RULER_STEPS.find((seconds) => seconds / perPixel >= RULER_PIXELS) ?? duration();
  const last = Math.min(duration(), (view.scrollLeft + view.clientWidth) * perPixel);
  for (let time = step * Math.floor((view.scrollLeft * perPixel) / step); time <= last; time += step) {
    marks.push(make("span", {}, clock(time, step < 1 ? 1 : 0)));
    marks.at(-1).style.left = along(time);
  }
  byId("ruler").replaceChildren(...marks);
}

function drawPlayhead() {
  byId("playhead").style.left = along(Math.min(player.currentTime, duration()));
  byId("time").textContent = clock(player.currentTime);
}

function reveal(time) {
  const at = (time / duration()) * track.offsetWidth;
  if (at < view.scrollLeft || at > view.scrollLeft + view.clientWidth) view.scrollLeft = at - view.clientWidth / 4;
}

function seek(time) {
  player.currentTime = bounded(time);
  drawPlayhead();
  reveal(player.currentTime);
}

// The time `around` stays where it is on the screen.
function zoom(level, around = player.currentTime) {
  const offset = (around / duration()) * track.offsetWidth - view.scrollLeft;
  byId("zoom").value = level;
  track.style.width = `${100 * Math.max(4, duration() / CLOSEST_SECONDS) ** (byId("zoom").value / 100)}%`;
  view.scrollLeft = (around / duration()) * track.offsetWidth - Math.min(Math.max(offset, 0), view.clientWidth);
  drawRuler();
}

function open(number) {
  [video, chosen, byId("videos").selectedIndex, byId("lost").hidden] = [number, null, number, true];
  player.src = data.videos[video].address;
  draw();
  zoom(0, 0);
  drawPlayhead();
}

function choose(each) {
  if (!each) return;
  chosen = each;
  draw();
  seek(each.start);
}

function neighbour(direction) {
  const all = shown(), now = player.currentTime;
  if (chosen) return all[all.indexOf(chosen) + direction];
  return direction > 0 ? all.find((each) => each.start >= now) : all.findLast((each) => each.start < now);
}

// Edges that cross are refused, since either might be the slip.
function change(changes, each = chosen) {
  if (!each) return;
  const [start, end] = ["start", "end"].map((edge) => bounded(changes[edge] ?? each[edge]));
  const state = changes.state ?? (each.state === "deleted" && !("label" in changes) ? "deleted" : "accepted");
  if (start <= end && start < duration()) chosen = review.change(video, each, { ...changes, start, end, state });
  draw();
}

function moved({ start, end }, seconds) {
  const shift = Math.min(Math.max(seconds, -start), duration() - end);
  return { start: start + shift, end: end + shift };
}

const actions = {
  previous: () => choose(neighbour(-1)),
  next: () => choose(neighbour(1)),
  accept: () => change({ state: "accepted" }),
  delete: () => change({ state: "deleted" }),
  add() {
    const start = player.currentTime;
    change({}, { start, end: start + NEW_SECONDS, label: chosen?.label ?? data.classes[0], confidence: 1 });
  },
  empty() {
    const now = player.currentTime, all = shown();
    if (all.some((each) => each.start <= now && now < each.end)) return;
    const start = all.reduce((latest, each) => (each.end <= now ? Math.max(latest, each.end) : latest), 0);
    const end = all.find((each) => each.start > now)?.start ?? duration();
    change({ state: "deleted" }, { start, end, label: data.classes[0], confidence: 1 });
  },
  undo() {
    if (!review.history.length) return;
    const changed = review.undo();
    changed === video ? draw() : open(changed);
  },
  save() {
    if (byId("save").disabled) return;
    const href = URL.createObjectURL(new Blob([review.csv(isShown)], { type: "text/csv" }));
    make("a", { href, download: data.file }).click();
    review.keep(false);
    drawPanel();
  },
};
const arrow = (direction) => (event) =>
  event.shiftKey ? chosen && change(moved(chosen, direction * NUDGE_SECONDS)) : seek(player.currentTime + direction);
const zoomBy = (steps) => () => zoom(byId("zoom").valueAsNumber + steps);
const KEYS = {
  j: actions.previous, k: actions.next, a: actions.accept, d: actions.delete, delete: actions.delete,
  n: actions.add, e: actions.empty, arrowleft: arrow(-1), arrowright: arrow(1),
  "[": () => change({ start: player.currentTime }), "]": () => change({ end: player.currentTime }),
  "+": zoomBy(10), "=": zoomBy(10), "-": zoomBy(-10), " ": () => (player.paused ? player.play() : player.pause()),
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase(), typing = event.target.matches("input:not([type=range]), select");
  const command = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  const own = event.target.matches("input, video") ? /^(arrow| )/.test(key) : key === " " && event.target.matches(".plain");
  const action = command ? { s: actions.save, z: !typing && actions.undo }[key] : !typing && !own && KEYS[key];
  if (!action) return;
  event.preventDefault();
  if (typing) event.target.blur(); // What was being typed is then part of what is saved.
  action(event);
});

function gripAt(event) {
  const box = event.target.getBoundingClientRect();
  if (box.width < 3 * EDGE_PIXELS) return null;
  return event.clientX < box.left + EDGE_PIXELS ? "start" : event.clientX > box.right - EDGE_PIXELS ? "end" : null;
}

track.addEventListener("pointerdown", (event) => {
  if (event.button) return;
  const each = event.target.segment;
  drag = { each, edge: each && gripAt(event), x: event.clientX, time: timeAt(event), to: null };
  track.setPointerCapture(event.pointerId);
  chosen = each ?? chosen;
  draw();
  seek(drag.time);
});
track.addEventListener("pointermove", (event) => {
  if (!drag) return event.target.segment && event.target.classList.toggle("edge", gripAt(event) !== null);
  if (!drag.each) return seek(timeAt(event));
  if (!drag.to && Math.abs(event.clientX - drag.x) < EDGE_PIXELS) return;
  const { start, end } = drag.each, shift = timeAt(event) - drag.time;
  const resized = { start: { start: Math.min(start + shift, end), end }, end: { start, end: Math.max(end + shift, start) } };
  drag.to = resized[drag.edge] ?? moved(drag.each, shift);
  place(buttons.get(drag.each), drag.to);
  seek(drag.to[drag.edge ?? "start"]);
});
for (const ending of ["pointerup", "pointercancel"]) {
  track.addEventListener(ending, () => {
    if (drag?.to) place(buttons.get(drag.each), drag.each);
    if (drag?.to && ending === "pointerup") change(drag.to, drag.each);
    drag = null;
  });
}
track.addEventListener("click", (event) => event.detail === 0 && choose(event.target.segment));
view.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(byId("zoom").valueAsNumber - 4 * Math.sign(event.deltaY), timeAt(event));
}, { passive: false });
view.addEventListener("scroll", drawRuler);
addEventListener("resize", drawRuler);
addEventListener("beforeunload", (event) => review.unsaved && event.preventDefault());

for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
for (const edge of ["start", "end"]) byId(edge).addEventListener("change", () => change({ [edge]: byId(edge).valueAsNumber }));
byId("label").addEventListener("change", () => change({ label: data.classes[byId("label").selectedIndex] }));
byId("threshold").addEventListener("input", draw);
byId("zoom").addEventListener("input", () => zoom(byId("zoom").value));
byId("videos").addEventListener("change", () => open(byId("videos").selectedIndex));
byId("find").addEventListener("change", () => {
  [player.src, byId("lost").hidden] = [URL.createObjectURL(byId("find").files[0]), true];
});
player.addEventListener("error", () => (byId("lost").hidden = false));
player.addEventListener("timeupdate", drawPlayhead);
player.addEventListener("play", function follow() {
  drawPlayhead();
  if (!drag) reveal(player.currentTime);
  if (!player.paused) requestAnimationFrame(follow);
});

for (const [at, name] of [...data.classes, "no action"].entries()) {
  const colour = at < data.classes.length ? `colour${at % COLOURS}` : "nothing";
  byId("names").append(make("div", { className: colour, title: name }, make("i", { className: "dot" }), name));
  byId("lanes").append(make("div", { className: `lane ${colour}`, role: "group", ariaLabel: name }));
}
byId("label").append(...data.classes.map((name) => make("option", {}, name)));
for (const each of data.videos) byId("videos").append(make("option", {}, each.name));
review.restore();
open(0);
