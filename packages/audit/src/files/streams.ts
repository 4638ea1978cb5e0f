import { createGunzip } from 'node:zlib';
import { LIMITS, MIB } from '../limits';
import { isGzip } from '../reader/reference';
import type { RejectionReason } from '../rejections';

export type Bytes = AsyncIterable<Buffer>;

/** How much of a file is looked at to tell how it was saved. */
export const HEAD_BYTES = MIB;

/** The rest of a stream cannot be read. What came before it stands. */
export class BrokenStream extends Error {
  constructor(readonly reason: RejectionReason) {
    super(reason);
  }
}

/** The start of a stream, and the whole stream again. A failure is kept for whoever reads that far. */
async function peek(bytes: Bytes): Promise<[head: Buffer, whole: Bytes]> {
  const iterator = bytes[Symbol.asyncIterator]();
  const pieces: Buffer[] = [];
  let next = iterator.next();
  for (let length = 0; length < HEAD_BYTES; next = iterator.next()) {
    const piece = (await next.catch(() => undefined))?.value as Buffer | undefined;
    if (!piece) break;
    pieces.push(piece);
    length += piece.length;
  }
  next.catch(() => undefined);
  async function* whole() {
    try {
      yield* pieces;
      for (let result = await next; !result.done; result = await iterator.next()) yield result.value;
    } finally {
      await iterator.return?.();
    }
  }
  return [Buffer.concat(pieces), whole()];
}

/** Unlike a pipeline, this yields all that was unpacked before a cut or a damaged byte. */
async function* gunzip(packed: Bytes): Bytes {
  const unpacker = createGunzip({ chunkSize: MIB / 4 });
  let packedBytes = 0;
  let unpackedBytes = 0;
  const feed = async () => {
    for await (const piece of packed) {
      if (unpacker.destroyed) return;
      packedBytes += piece.length;
      // Waiting here keeps the last piece apart from the end, whose failure would take its output too.
      await new Promise((written) => unpacker.write(piece, written));
    }
    unpacker.end();
  };
  feed().catch((error: Error) => unpacker.destroy(error));
  try {
    for await (const piece of unpacker as Bytes) {
      unpackedBytes += piece.length;
      if (unpackedBytes > LIMITS.bombBytes && unpackedBytes > unpacker.bytesWritten * LIMITS.bombRatio) {
        throw new BrokenStream('file-abandoned');
      }
      yield piece;
    }
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.startsWith('Z_')) throw error;
    const rest = unpacker.read() as Buffer | null;
    if (rest) yield rest;
    throw new BrokenStream('bad-gzip');
  }
  // zlib stops without a word at bytes that follow its data.
  if (unpacker.bytesWritten < packedBytes) throw new BrokenStream('bad-gzip');
}

const UTF_16: Readonly<Record<string, string>> = { fffe: 'utf-16le', feff: 'utf-16be' };
const utf16Of = (head: Buffer) => UTF_16[head.toString('hex', 0, 2)];

/** PowerShell's `>` writes UTF-16. */
async function* toUtf8(bytes: Bytes, encoding: string): Bytes {
  const decoder = new TextDecoder(encoding);
  for await (const piece of bytes) yield Buffer.from(decoder.decode(piece, { stream: true }));
}

export const isPlainText = (head: Buffer) => !isGzip(head) && !utf16Of(head);

/** Like `peek`, with any gzip and UTF-16 undone. */
export async function peekText(bytes: Bytes): Promise<[head: Buffer, whole: Bytes]> {
  let [head, whole] = await peek(bytes);
  // Firehose compresses what CloudWatch has compressed already.
  for (let layers = 0; layers < 2 && isGzip(head); layers++) [head, whole] = await peek(gunzip(whole));
  const encoding = utf16Of(head);
  return encoding ? peek(toUtf8(whole, encoding)) : [head, whole];
}
