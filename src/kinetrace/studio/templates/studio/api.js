// Requests to the studio's server. The page's own address holds the token, so every address here is relative.
import { Refusal } from "editor/store.js";

/** The server's own words, or with the `status` 0 that it is not there. */
export class ServerError extends Refusal {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

const GONE = "The studio is not running at this address. Start it again, and open the address that it prints.";

/** @param {string} path @param {unknown} [body] With one, the request is a POST. */
export async function request(path, body) {
  const options = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => null);
  if (response?.ok) return response;
  if (!response || response.status === 403) throw new ServerError(GONE, 0);
  const { error } = await response.json().catch(() => ({ error: "An internal error. The terminal has the details." }));
  throw new ServerError(error, response.status);
}

/** @param {string} path @param {unknown} [body] @returns {Promise<any>} */
export const ask = async (path, body) => (await request(path, body)).json();

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
