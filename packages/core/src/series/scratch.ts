const WORD_BYTES = Int32Array.BYTES_PER_ELEMENT;
const SLAB_BYTES = 64 * 1024;

let slab = new ArrayBuffer(0);
let takenBytes = 0;

/**
 * Zeroed words that are soon dropped. A buffer of its own costs more to make and to free than a small cluster's
 * minute does to count, so short arrays share one. Whoever keeps such an array keeps its neighbours too.
 */
export function scratchWords(length: number): Int32Array {
  const bytes = length * WORD_BYTES;
  if (bytes > SLAB_BYTES / 4) return new Int32Array(length);
  if (takenBytes + bytes > slab.byteLength) {
    slab = new ArrayBuffer(SLAB_BYTES);
    takenBytes = 0;
  }
  takenBytes += bytes;
  return new Int32Array(slab, takenBytes - bytes, length);
}
