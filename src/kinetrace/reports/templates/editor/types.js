// The shapes that the modules share. Items are those of io/project_items.py, and times are in seconds.

/**
 * @typedef {{ start: number, end: number }} Span
 * @typedef {{ kind: "action", id: string, name: string, colour: string, key: string, instant: boolean,
 *   order: number, threshold: number | null, merged: string[] }} Action
 * @typedef {"label" | "watched" | "ignored"} MarkKind
 * @typedef {Span & { kind: MarkKind, id: string, video: string, subject: string | null, action: string | null }} Mark
 * @typedef {{ kind: "group", id: string, video: string, name: string }} Group
 * @typedef {{ kind: "region", id: string, name: string, video: string | null, x: number, y: number, width: number,
 *   height: number, turn: number, flip: boolean }} Region
 * @typedef {{ kind: "zone", id: string, name: string, video: string | null, points: [number, number][] }} Zone
 * @typedef {{ kind: "mend", id: string, video: string, time: number, first: string, second: string,
 *   swap: boolean }} Mend
 * @typedef {{ kind: "settings", id: string, exclusive: boolean, follow: number,
 *   overhead: boolean, scale: string | null, analysis: number }} Settings
 * @typedef {Action | Mark | Group | Region | Zone | Mend | Settings} Item
 * @typedef {{ before: Item | null, after: Item | null }} Change
 * @typedef {{ id: string, title: string, changes: Change[] }} Edit
 *
 * @typedef {Span & { kind: "prediction", action: string, confidence: number, continues?: Span[] }} Prediction
 *   What is left of one can `continue` some labels, with which it is one event.
 * @typedef {Mark | Prediction} Segment
 *
 * @typedef {object} Curves Each action's probability at each step: 0 to 254, or 255 where it is not known.
 * @property {number} stepSeconds
 * @property {Map<string, Uint8Array>} byAction
 *
 * @typedef {{ predictions: Prediction[], curves: Curves | null }} Answer What a model says of one subject.
 *
 * @typedef {object} Video
 * @property {string} id
 * @property {string} name
 * @property {number | null} duration
 * @property {(string | null)[]} subjects None if the whole picture is labelled. A null is all of them together.
 * @property {string} [analysis] It changes whenever its subjects' boxes may have.
 * @property {string} [status] A word or two for the list.
 * @property {string | null} [problem]
 *
 * @typedef {{ duration: number, knots: [number, number][], width: number, height: number, native: boolean }} Playback
 *
 * @typedef {Span & { first: string, second: string }} Contact Two followed subjects may be taken for each other.
 * @typedef {object} Boxes See reports/subject_boxes.py.
 * @property {number} stepSeconds
 * @property {{ name: string, region: number[], path: number[] | null }[]} subjects
 * @property {Contact[]} contacts
 *
 * @typedef {object} Player Shows the frames of one video.
 * @property {HTMLElement} element
 * @property {number} frame The one that is shown, or is about to be.
 * @property {boolean} playing
 * @property {(frame: number) => void} show
 * @property {() => void} play
 * @property {() => void} pause
 * @property {(speed: number) => void} setSpeed
 * @property {() => void} close
 *
 * @typedef {object} Host Where the editor gets videos and predictions: from the studio's server, or from its page.
 * @property {(video: Video) => Promise<Playback>} playback
 * @property {(video: Video, playback: Playback, frames: import("editor/frames.js").Frames) => Player} player
 * @property {(video: Video, subject: string | null) => Promise<Answer>} answer
 * @property {(video: Video) => Promise<Boxes>} boxes
 */

export {};
