// Gives the editor its videos and predictions from the server.
import { VideoPlayer } from "editor/video-player.js";
import { ask } from "studio/api.js";
import { FramePlayer } from "studio/frame-player.js";
/** @import { Session } from "editor/session.js" */
/** @import { Host } from "editor/types.js" */

/** @param {() => Session} session @returns {Host} */
export function serverHost(session) {
  /** The videos that this browser turned out not to decode. @type {Set<string>} */
  const unplayable = new Set();
  return {
    playback: (video) => ask(`videos/${video.id}/playback`),

    boxes: (video) => ask(`videos/${video.id}/boxes`),

    player(video, playback, frames) {
      if (playback.native && !unplayable.has(video.id)) {
        return new VideoPlayer(`videos/${video.id}/file`, frames, () => {
          unplayable.add(video.id);
          session().reopen();
        });
      }
      return new FramePlayer(`videos/${video.id}/frames`, frames, (message) => session().fail(message));
    },

    async answer(video, subject) {
      /** @type {{ events: [string, number, number, number][], step_seconds: number, curves: Record<string, string> } | null} */
      const answer = await ask(`videos/${video.id}/answer?${new URLSearchParams(subject === null ? {} : { subject })}`);
      if (!answer) return { predictions: [], curves: null };
      const byAction = new Map(Object.entries(answer.curves).map(([action, text]) => [action, bytesOf(text)]));
      return {
        predictions: answer.events.map(([action, start, end, confidence]) => ({
          kind: "prediction",
          action,
          start,
          end,
          confidence,
        })),
        curves: { stepSeconds: answer.step_seconds, byAction },
      };
    },
  };
}

/** @param {string} base64 */
function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}
