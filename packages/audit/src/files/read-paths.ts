import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { createGunzip } from 'node:zlib';
import type { EnvelopeOptions } from '../envelopes/unwrap';
import { createReader, type ReadResult } from '../reader/reader';
import type { Rejection } from '../rejections';
import { listSources, type Input } from './inputs';

export interface FileRejection extends Rejection {
  readonly file: string;
  /** Where the record starts, from 1. */
  readonly line: number;
}

export interface Progress {
  /** Bytes as they are on disk. */
  readonly bytesRead: number;
  /** Undefined when an input is a pipe. */
  readonly totalBytes: number | undefined;
}

export interface ReadPathsOptions extends EnvelopeOptions {
  readonly onProgress?: (progress: Progress) => void;
  /** How many threads scan a large input. The default follows the number of cores. */
  readonly threads?: number;
}

/** Reads files, folders and standard input as a stream. Throws `InputError` for a path that cannot be read. */
export async function* readPaths(
  inputs: readonly Input[],
  options: ReadPathsOptions = {},
): AsyncGenerator<ReadResult<FileRejection>> {
  for (const { path, cluster } of await listSources(inputs)) {
    const reader = createReader({ ...options, pinCluster: cluster !== undefined });
    const bytes = path === '-' ? process.stdin : createReadStream(path);
    const input = path.endsWith('.gz') ? bytes.pipe(createGunzip()) : bytes;
    let firstLine = 1;
    const lines: Buffer[] = [];
    const read = () => {
      const count = lines.length;
      const result = reader.read(lines.splice(0), () => cluster);
      const rejections = result.rejections.map((one) => ({
        ...one,
        file: path,
        line: firstLine + one.record,
      }));
      firstLine += count;
      return { ...result, rejections };
    };
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      if (lines.push(Buffer.from(line)) === 1000) yield read();
    }
    yield read();
  }
}
