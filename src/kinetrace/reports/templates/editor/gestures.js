// What the pointer does on the timeline: seeking, choosing, drawing and dragging.
import { leaveField } from "editor/keys.js";
import { clamp, toMilliseconds } from "editor/spans.js";

/** @import { Labelling } from "editor/labelling.js" */
/** @import { Session } from "editor/session.js" */
/** @import { Segment, Span } from "editor/types.js" */

const GRIP_PIXELS = 6;
const DRAG_PIXELS = 4;
const WHEEL_ZOOM = 1.25;

/** @typedef {{ action: string | null, span: Span, replaces: Segment | null }} Preview What a drag would make. */

/** @param {HTMLElement} element @param {MouseEvent} event @param {Span} span What the element's width stands for. */
function timeAt(element, event, { start, end }) {
  const box = element.getBoundingClientRect();
  return start + clamp((event.clientX - box.left) / box.width, 0, 1) * (end - start);
}

/**
 * Follows a drag that begins on an element. `begin` gives what to do at each move, and at the end.
 * @param {HTMLElement | SVGElement} element
 * @param {(event: PointerEvent) => { move: (event: PointerEvent) => void, end?: (completed: boolean) => void } | null} begin
 */
export function onDrag(element, begin) {
  element.onpointerdown = (down) => {
    if (down.button) return;
    leaveField(); // A time that was being typed belongs to the segment that is chosen until now.
    const drag = begin(down);
    if (!drag) return;
    const listening = new AbortController();
    element.setPointerCapture(down.pointerId);
    addEventListener("pointermove", drag.move, listening);
    for (const ending of ["pointerup", "pointercancel"]) {
      addEventListener(
        ending,
        () => {
          listening.abort();
          drag.end?.(ending === "pointerup");
        },
        listening,
      );
    }
  };
}

/** @param {HTMLElement} element @param {Session} session @param {boolean} whole Whether it shows the whole video. */
export function bindSeeking(element, session, whole) {
  /** @param {PointerEvent} event */
  function move(event) {
    const length = session.view.end - session.view.start;
    const time = timeAt(element, event, whole ? { start: 0, end: session.duration } : session.view);
    if (whole) session.setView(time - length / 2, length);
    session.seek(time);
  }
  onDrag(element, (event) => {
    move(event);
    return { move };
  });
}

/** @param {HTMLElement} element @param {HTMLElement} ruler @param {Session} session */
export function bindWheel(element, ruler, session) {
  /** @param {WheelEvent} event */
  function turned(event) {
    const { start, end } = session.view;
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      session.zoom(WHEEL_ZOOM ** clamp(-event.deltaY / 30, -1, 1), timeAt(ruler, event, session.view));
    } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
      session.setView(start + (sideways / ruler.clientWidth) * (end - start), end - start);
    } else return;
    event.preventDefault();
  }
  element.addEventListener("wheel", turned, { passive: false });
}

/**
 * @param {HTMLElement} lane
 * @param {string | null} action None for the lane of watched time.
 * @param {Labelling} labelling
 * @param {(preview: Preview | null) => void} showPreview
 */
export function bindLane(lane, action, labelling, showPreview) {
  const { session } = labelling;

  /**
   * The segment under the pointer, and which edge.
   * @param {MouseEvent} event
   * @returns {{ time: number, segment: Segment | null, edge: "start" | "end" | null }}
   */
  function grip(event) {
    const time = timeAt(lane, event, session.view);
    const reach = (GRIP_PIXELS / lane.clientWidth) * (session.view.end - session.view.start);
    /** @param {Segment} each */
    const distance = (each) => Math.max(each.start - time, time - each.end, 0);
    const near = session.lane(action).filter((each) => distance(each) <= reach);
    const segment = near.sort((one, other) => distance(one) - distance(other))[0] ?? null;
    if (!segment || segment.start === segment.end) return { time, segment, edge: null };
    const inner = Math.min(reach, (segment.end - segment.start) / 3);
    const edge = time < segment.start + inner ? "start" : time > segment.end - inner ? "end" : null;
    return { time, segment, edge };
  }

  /** @param {number} time */
  const snapped = (time) =>
    session.media ? toMilliseconds(session.media.frames.time(session.media.frames.nearest(time))) : time;

  /** @param {ReturnType<typeof grip>} held @param {number} time @returns {Span} */
  function dragged({ segment, edge, time: from }, time) {
    if (!segment) {
      const ends = session.store.action(action)?.instant ? [time, time] : [from, time];
      return { start: snapped(Math.min(...ends)), end: snapped(Math.max(...ends)) };
    }
    const { start, end } = segment;
    const step = (session.media?.frames.middle(0) ?? 0) * 2;
    if (edge === "start") return { start: snapped(Math.min(start + time - from, end - step)), end };
    if (edge === "end") return { start, end: snapped(Math.max(end + time - from, start + step)) };
    const moved = snapped(clamp(start + time - from, 0, session.duration - (end - start || step)));
    return { start: moved, end: moved + end - start };
  }

  lane.onpointermove = (event) => {
    if (event.buttons) return;
    const { segment, edge } = grip(event);
    lane.style.cursor = edge ? "ew-resize" : segment && action ? "grab" : "";
  };

  onDrag(lane, (down) => {
    if (!session.media) return null;
    const [under, erasing] = [grip(down), down.shiftKey && !action];
    // Watched time is not moved about: a drag that begins inside it adds to it.
    const held = erasing || (!action && !under.edge) ? { ...under, segment: null } : under;
    /** @type {Span | null} */
    let span = null;
    session.chosen = under.segment;
    session.seek(under.segment && under.segment.start === under.segment.end ? under.segment.start : under.time);
    return {
      move(event) {
        if (!span && Math.abs(event.clientX - down.clientX) < DRAG_PIXELS) return;
        const time = timeAt(lane, event, session.view);
        span = dragged(held, time);
        session.seek(!held.segment ? time : held.edge === "end" ? span.end : span.start);
        showPreview({ action, span, replaces: held.segment });
      },
      end(completed) {
        showPreview(null);
        if (!span || !completed) return;
        if (held.segment) labelling.change(held.segment, span);
        else if (erasing) labelling.unwatch(span);
        else if (!action) labelling.watch([span]);
        else if (span.start < span.end || session.store.action(action)?.instant) labelling.add(action, span);
      },
    };
  });
}
