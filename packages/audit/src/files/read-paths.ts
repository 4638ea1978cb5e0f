import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import type { EnvelopeOptions } from '../envelopes/unwrap';
import { LIMITS, MIB } from '../limits';
import { scannerOptions } from '../reader/reader';
import { CHUNK_BYTES, documentChunks, isDocument, lineChunks } from './chunks';
import { FileReader, type FileResult } from './file-reader';
import { InputError, listSources, type Input, type Source } from './inputs';
import { RANGE_BYTES, scanRange } from './ranges';
import { RANGES_PER_TASK, ScanThreads } from './scan-threads';
import { HEAD_BYTES, isPlainText, peekText, type Bytes } from './streams';

/** Below this, starting threads takes longer than they save. */
const THREADED_BYTES = 256 * MIB;
/** The main thread cannot keep up with more. */
const MAX_THREADS = 4;

export interface Progress {
  /** Bytes as they are on disk. */
  readonly bytesRead: number;
  /** Undefined when an input is a pipe. */
  readonly totalBytes: number | undefined;
}

export interface ReadPathsOptions extends EnvelopeOptions {
  readonly onProgress?: (progress: Progress) => void;
  /** How many threads scan uncompressed files. By default a large input gets one per core, up to four. */
  readonly threads?: number;
}

async function hasPlainLines(path: string): Promise<boolean> {
  const file = await open(path);
  const { buffer, bytesRead } = await file
    .read({ buffer: Buffer.allocUnsafe(HEAD_BYTES) })
    .finally(() => file.close());
  const head = buffer.subarray(0, bytesRead);
  return isPlainText(head) && !isDocument(head);
}

class Reading {
  private readonly reader: FileReader;
  private readonly totalBytes: number | undefined;
  private readonly threadCount: number;
  private threads: ScanThreads | undefined;
  private bytesRead = 0;

  constructor(
    sources: readonly Source[],
    private readonly options: ReadPathsOptions,
  ) {
    const knownBytes = sources.reduce((sum, { size = 0 }) => sum + size, 0);
    this.reader = new FileReader(options);
    this.totalBytes = sources.every(({ size }) => size !== undefined) ? knownBytes : undefined;
    this.threadCount =
      options.threads ?? (knownBytes < THREADED_BYTES ? 1 : Math.min(availableParallelism(), MAX_THREADS));
  }

  async *read(source: Source): AsyncGenerator<FileResult> {
    const { path, size } = source;
    this.reader.begin(source);
    try {
      yield* size && (await hasPlainLines(path)) ? this.readRanges(path, size) : this.readStream(path);
    } catch (error) {
      throw (error as NodeJS.ErrnoException).syscall ? new InputError(path, error) : error;
    }
  }

  /** Also stops threads that are ahead in a file that is given up on. */
  async stopThreads(): Promise<void> {
    await this.threads?.close();
    this.threads = undefined;
  }

  private async *readRanges(path: string, size: number): AsyncGenerator<FileResult> {
    const ranges = Array.from({ length: Math.ceil(size / RANGE_BYTES) }, (_, index) => ({
      path,
      start: index * RANGE_BYTES,
    }));
    let done = 0;
    const advance = () => this.advance(Math.min(RANGE_BYTES, size - done++ * RANGE_BYTES));
    if (this.threadCount > 1 && ranges.length > RANGES_PER_TASK) {
      this.threads ??= new ScanThreads(this.threadCount, scannerOptions(this.options));
      for await (const [scan, thread] of this.threads.scan(ranges)) {
        advance();
        yield this.reader.readRange(scan, thread);
      }
    } else {
      for (const range of ranges) {
        advance();
        yield this.reader.readRange(scanRange(this.reader.scanner, range));
      }
    }
  }

  private async *readStream(path: string): AsyncGenerator<FileResult> {
    const raw = path === '-' ? process.stdin : createReadStream(path, { highWaterMark: CHUNK_BYTES });
    try {
      const [head, text] = await peekText(this.counted(raw));
      for await (const chunk of isDocument(head) ? documentChunks(text) : lineChunks(text, CHUNK_BYTES)) {
        yield this.reader.readChunk(chunk);
      }
    } finally {
      raw.destroy();
    }
  }

  private async *counted(bytes: Bytes): Bytes {
    for await (const piece of bytes) {
      this.advance(piece.length);
      yield piece;
    }
  }

  private advance(bytes: number): void {
    this.bytesRead += bytes;
    this.options.onProgress?.({ bytesRead: this.bytesRead, totalBytes: this.totalBytes });
  }
}

/** A must-gather folder is mostly YAML and other logs, which are not damaged audit events. */
function withoutForeignText(result: FileResult): FileResult {
  const rejections = result.rejections.filter(
    ({ reason }) => reason !== 'not-json' && reason !== 'not-an-object',
  );
  return { ...result, rejections, skipped: result.skipped + result.rejections.length - rejections.length };
}

/** Reads files, folders and standard input as a stream. Throws `InputError` for a path that cannot be read. */
export async function* readPaths(
  inputs: readonly Input[],
  options: ReadPathsOptions = {},
): AsyncGenerator<FileResult> {
  const sources = await listSources(inputs);
  const reading = new Reading(sources, options);
  try {
    for (const source of sources) {
      let hasEvents = false;
      let rejectionsInARow = 0;
      for await (const result of reading.read(source)) {
        hasEvents ||= result.events > 0;
        rejectionsInARow = result.events > 0 ? 0 : rejectionsInARow + result.rejections.length;
        const givesUp = rejectionsInARow > LIMITS.rejectionsInARow;
        if (givesUp) result.rejections.push({ ...result.rejections.at(-1)!, reason: 'file-abandoned' });
        yield source.found && !hasEvents ? withoutForeignText(result) : result;
        if (!givesUp) continue;
        await reading.stopThreads();
        break;
      }
    }
  } finally {
    await reading.stopThreads();
  }
}
