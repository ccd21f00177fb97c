// Tells whether a file that a person chose is the video that was meant. It mirrors `signature_of` in data/signatures.py.

const SAMPLED_BLOCKS = 16;
const BLOCK_BYTES = 2 ** 14;

/** @param {File} file */
export async function signatureOf(file) {
  const size = new DataView(new ArrayBuffer(8));
  size.setBigUint64(0, BigInt(file.size));
  const room = Math.max(0, file.size - BLOCK_BYTES);
  const starts = new Set(
    Array.from({ length: SAMPLED_BLOCKS }, (_, at) => Math.floor((room * at) / (SAMPLED_BLOCKS - 1))),
  );
  const sample = new Blob([size, ...[...starts].map((start) => file.slice(start, start + BLOCK_BYTES))]);
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await sample.arrayBuffer()));
  return [...digest.slice(0, 12)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}
