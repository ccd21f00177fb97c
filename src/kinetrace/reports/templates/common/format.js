// Numbers as people read them.

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;

/** A part of a whole, which reads 0% and 100% only if it is none or all. @param {number} share */
export const portion = (share) => percent(share > 0 && share < 0.9995 ? Math.min(Math.max(share, 0.01), 0.99) : share);

/** @param {number} seconds @param {number} [digits] */
export function clock(seconds, digits = 1) {
  const unit = 10 ** digits;
  const whole = Math.round(seconds * unit) / unit;
  const minutes = Math.floor(whole / 60);
  const rest = (whole % 60).toFixed(digits).padStart(digits ? 3 + digits : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
