import { closeSync, openSync, readSync } from 'node:fs';
import { LIMITS, MIB } from '../limits';
import type { Scan, Scanner } from '../scanner/scanner';

const NEWLINE = 0x0a;
/** Small enough to stay in the processor's cache between the read and the scan. */
export const RANGE_BYTES = MIB / 2;
const READ_AHEAD_BYTES = 16 * 1024;

/** The lines that start in `RANGE_BYTES` of a plain file. Any thread can read one without the others. */
export interface Range {
  readonly path: string;
  readonly start: number;
}

export interface RangeScan {
  readonly scan: Scan;
  /** One more line starts in the range, and it is over the size limit. */
  readonly endsTooLarge: boolean;
}

/** Reads straight into the scanner's memory. */
export function scanRange(scanner: Scanner, { path, start }: Range): RangeScan {
  const { input } = scanner;
  // The byte before the range says whether a line starts with it.
  const lookBehind = Math.min(start, 1);
  const rangeEnd = lookBehind + RANGE_BYTES;
  const file = openSync(path, 'r');
  try {
    const readAt = (at: number, bytes: number) => readSync(file, input, at, bytes, start - lookBehind + at);
    let length = 0;
    for (let read = -1; read !== 0 && length < rangeEnd; length += read)
      read = readAt(length, rangeEnd - length);
    const inRange = input.subarray(0, length);
    const first = lookBehind && inRange.indexOf(NEWLINE) + 1;
    if (lookBehind && first === 0) return { scan: scanner.scanLines(0, 0), endsTooLarge: false };

    const lastStart = inRange.lastIndexOf(NEWLINE) + 1;
    let end = lastStart === length ? length : 0;
    while (end === 0 && length - lastStart <= LIMITS.recordBytes) {
      let read = readAt(length, READ_AHEAD_BYTES);
      if (read === 0) input[length + read++] = NEWLINE;
      end = input.subarray(0, length + read).indexOf(NEWLINE, length) + 1;
      length += read;
    }
    const endsTooLarge = (end ? end - 1 : length) - lastStart > LIMITS.recordBytes;
    return { scan: scanner.scanLines(first, endsTooLarge ? lastStart : end), endsTooLarge };
  } finally {
    closeSync(file);
  }
}
