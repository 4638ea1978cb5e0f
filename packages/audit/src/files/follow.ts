import { closeSync, openSync, readSync } from 'node:fs';
import type { EnvelopeOptions } from '../envelopes/unwrap';
import { CHUNK_BYTES, lineChunks } from './chunks';
import { FileReader, type FileResult } from './file-reader';
import { InputError, type Input } from './inputs';
import { isPlainText } from './streams';

export interface FollowOptions extends EnvelopeOptions {
  /** Ends the iteration, after one last look at the file. */
  readonly signal: AbortSignal;
  /** Skip what the file holds already. */
  readonly fromEnd?: boolean;
  readonly pollMillis?: number;
}

/** Throws `InputError` unless the path is a file that can be followed. */
export function checkFollowable(path: string): void {
  try {
    const head = Buffer.alloc(2);
    const descriptor = openSync(path, 'r');
    try {
      readSync(descriptor, head);
    } finally {
      closeSync(descriptor);
    }
    if (!isPlainText(head))
      throw new Error('only an uncompressed UTF-8 log can be followed; use scan for this one');
  } catch (error) {
    throw new InputError(path, error);
  }
}

/**
 * Reads a log of one event per line as it grows, through rotation by renaming or by truncation.
 * Lines are counted from where it started. Throws `InputError` if the file is missing at the start.
 */
export async function* followFile(input: Input, options: FollowOptions): AsyncGenerator<FileResult> {
  const { signal, fromEnd, pollMillis = 500 } = options;
  const { default: TailFile } = await import('@logdna/tail-file');
  const tail = new TailFile(input.path, {
    startPos: fromEnd ? undefined : 0,
    pollFileIntervalMs: pollMillis,
    pollFailureRetryMs: pollMillis,
    maxPollFailures: Number.MAX_SAFE_INTEGER,
    readStreamOpts: { highWaterMark: CHUNK_BYTES },
  });
  const reader = new FileReader(options);
  reader.begin(input);
  const quit = () => {
    // It waits for one more read, which never comes while the file is missing.
    tail.once('retry', () => tail.emit('flush'));
    void tail.quit();
  };
  try {
    await tail.start();
    if (signal.aborted) quit();
    signal.addEventListener('abort', quit);
    for await (const chunk of lineChunks(tail, 0)) yield reader.readChunk(chunk);
  } catch (error) {
    throw new InputError(input.path, error);
  } finally {
    signal.removeEventListener('abort', quit);
    if (!signal.aborted) quit();
  }
}
