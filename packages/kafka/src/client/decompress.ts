import { gunzipSync } from 'node:zlib';
import { decompress as decompressZstd } from 'fzstd';
import { decompressFrameSync } from 'lz4-napi';
import { uncompressSync } from 'snappy';
import { Cursor } from './cursor';

/** Of one record batch, unpacked. Producers send about 1 MiB. */
const BATCH_LIMIT_BYTES = 64 * 2 ** 20;

export class BatchTooLarge extends Error {}

/** No decoder but gzip's takes a limit, so the size is worked out from the headers before anything is unpacked. */
function withinLimit(bytes: number): number {
  if (bytes > BATCH_LIMIT_BYTES) throw new BatchTooLarge();
  return bytes;
}

function gzip(data: Buffer): Buffer {
  try {
    return gunzipSync(data, {
      maxOutputLength: BATCH_LIMIT_BYTES,
      chunkSize: Math.min(data.length * 8 + 64, 2 ** 20),
    });
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE' ? new BatchTooLarge() : error;
  }
}

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;

/** Java wraps its blocks in xerial's framing; librdkafka sends one bare block. */
function snappy(data: Buffer): Buffer {
  const blocks: Buffer[] = [];
  if (XERIAL_MAGIC.equals(data.subarray(0, XERIAL_MAGIC.length))) {
    const cursor = new Cursor(data, XERIAL_HEADER_BYTES);
    while (cursor.at < data.length) blocks.push(cursor.bytes(cursor.int32()));
  } else {
    blocks.push(data);
  }
  withinLimit(blocks.reduce((total, block) => total + new Cursor(block).unsignedVarint(), 0));
  return Buffer.concat(blocks.map((block) => uncompressSync(block, { asBuffer: true }) as Buffer));
}

const Lz4Flag = { blockChecksums: 16, contentSize: 8, contentChecksum: 4 };
const LZ4_BEST_RATIO = 255;

function lz4(data: Buffer): Buffer {
  const flags = data.readUInt8(4);
  const largestBlock = 2 ** (8 + 2 * ((data.readUInt8(5) >> 4) & 7));
  let at = flags & Lz4Flag.contentSize ? 15 : 7;
  let atMost = 0;
  for (let header; (header = data.readUInt32LE(at)) !== 0;) {
    const stored = header & 0x7fffffff;
    atMost += Math.min(largestBlock, stored * LZ4_BEST_RATIO);
    at += 4 + stored + (flags & Lz4Flag.blockChecksums ? 4 : 0);
  }
  withinLimit(atMost);
  return decompressFrameSync(data.subarray(0, at + 4 + (flags & Lz4Flag.contentChecksum ? 4 : 0)));
}

const ZSTD_LARGEST_BLOCK = 128 * 1024;
const ZstdBlock = { repeatedByte: 1, compressed: 2 };

/** The result may have unused bytes at its end, which a reader that knows the number of records never reaches. */
function zstd(data: Buffer): Buffer {
  const descriptor = data.readUInt8(4);
  const isSingleSegment = (descriptor >> 5) & 1;
  const sizeBytes = [isSingleSegment, 2, 4, 8][descriptor >> 6]!;
  const dictionaryBytes = [0, 1, 2, 4][descriptor & 3]!;
  let at = 5 + (1 - isSingleSegment) + dictionaryBytes + sizeBytes;
  let atMost = 0;
  for (let isLast = 0; !isLast;) {
    const header = data.readUIntLE(at, 3);
    const type = (header >> 1) & 3;
    isLast = header & 1;
    atMost += type === ZstdBlock.compressed ? ZSTD_LARGEST_BLOCK : header >> 3;
    at += 3 + (type === ZstdBlock.repeatedByte ? 1 : header >> 3);
  }
  const checksumBytes = descriptor & 4;
  const output = Buffer.allocUnsafeSlow(withinLimit(atMost));
  decompressZstd(data.subarray(0, at + checksumBytes), output);
  return output;
}

/** By the number in a batch's attributes. */
const CODECS = [(data: Buffer) => data, gzip, snappy, lz4, zstd];

export function decompress(codec: number, data: Buffer): Buffer {
  const decode = CODECS[codec];
  if (decode === undefined) throw new Error(`Unknown codec ${codec}`);
  return decode(data);
}
