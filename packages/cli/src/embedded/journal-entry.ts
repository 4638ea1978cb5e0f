import { type Block, seriesFromId } from '@loopwatch/core';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Intake } from './intake';
import { checkVersion, STATE_VERSION } from './stored-file';

const LENGTH_BYTES = 4;
const GZIP_START = Buffer.from('1f8b08', 'hex');

export interface Entry extends Intake {
  /** Counts a folder's entries from 1, so that a missing one shows. Version 1 had none. */
  readonly serial?: number;
}

interface StoredEntry extends Omit<Entry, 'blocks'> {
  readonly version: number;
  readonly blocks: {
    cluster: string;
    series: string[];
    rows: string;
    notes: Block['notes'];
    source: Block['source'];
  }[];
}

/** An entry is its length, and then gzipped JSON, whose checksum shows damage. */
export function encodeEntry({ blocks, ...others }: Entry): Buffer {
  const stored: StoredEntry = {
    version: STATE_VERSION,
    ...others,
    blocks: blocks.map(({ cluster, series, rows, notes, source }) => ({
      cluster,
      notes,
      source,
      series: series.map(({ id }) => id),
      rows: Buffer.from(rows.buffer, rows.byteOffset, rows.byteLength).toString('base64'),
    })),
  };
  const packed = gzipSync(JSON.stringify(stored), { level: 1 });
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32BE(packed.length);
  return Buffer.concat([length, packed]);
}

function toEntry({ blocks, ...others }: StoredEntry): Entry {
  const restored = blocks.map(({ cluster, series, rows, notes, source }) => {
    const words = new Int32Array(new Uint8Array(Buffer.from(rows, 'base64')).buffer);
    return { cluster, series: series.map(seriesFromId), rows: words, notes, source };
  });
  return { ...others, blocks: restored };
}

function unpack(packed: Buffer): StoredEntry | undefined {
  try {
    return JSON.parse(gunzipSync(packed).toString()) as StoredEntry;
  } catch {
    return undefined;
  }
}

/** A segment's entries, with `damage` in place of each stretch that cannot be read. */
export function* entriesIn(bytes: Buffer, path: string): Generator<Entry | 'damage'> {
  for (let at = 0; at + LENGTH_BYTES < bytes.length;) {
    const start = at + LENGTH_BYTES;
    const statedEnd = start + bytes.readUInt32BE(at);
    const nextGzip = bytes.indexOf(GZIP_START, start + LENGTH_BYTES + 1);
    const foundEnd = nextGzip < 0 ? bytes.length : nextGzip - LENGTH_BYTES;
    const isPlausible =
      statedEnd === bytes.length || bytes.indexOf(GZIP_START, statedEnd) === statedEnd + LENGTH_BYTES;
    // The length may be what is damaged, or the start of the next entry.
    const ends = isPlausible ? [statedEnd, foundEnd] : [foundEnd, statedEnd];
    let stored: StoredEntry | undefined;
    at = ends.find((end) => end <= bytes.length && (stored = unpack(bytes.subarray(start, end)))) ?? foundEnd;
    if (stored !== undefined) {
      checkVersion(path, stored.version);
      yield toEntry(stored);
    } else {
      // A kill in the middle of a write leaves the start of an entry, which was never acknowledged.
      const isCutShort = statedEnd > bytes.length && nextGzip < 0;
      if (!isCutShort) yield 'damage';
    }
  }
}
