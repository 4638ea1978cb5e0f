import { type Block, seriesFromId, type SpillStore } from '@loopwatch/core';
import { appendFileSync, mkdtempSync, openSync, readSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { messageOf, UsageError } from '../usage-error';

/** Deleted as soon as it is open, so that nothing is left behind however the process ends. */
function openNamelessFile(): number {
  const folder = mkdtempSync(join(tmpdir(), 'loopwatch-'));
  const descriptor = openSync(join(folder, 'spill'), 'a+');
  rmSync(folder, { recursive: true });
  return descriptor;
}

/** Keeps blocks in one temporary file, which is made on first use. */
export class SpillFile implements SpillStore {
  private descriptor: number | undefined;
  private size = 0;

  put({ cluster, series, rows }: Block): () => Block {
    const position = this.size;
    const length = this.append(serialize({ cluster, ids: series.map(({ id }) => id), rows }));
    return () => this.read(position, length);
  }

  private append(bytes: Buffer): number {
    try {
      appendFileSync((this.descriptor ??= openNamelessFile()), bytes);
    } catch (error) {
      throw new UsageError(
        `this log is over the memory budget, and spilling it to ${tmpdir()} failed: ${messageOf(error)}\n` +
          'Point TMPDIR at a folder with room, or raise engine.memoryBudgetMiB.',
      );
    }
    this.size += bytes.length;
    return bytes.length;
  }

  private read(position: number, length: number): Block {
    const bytes = Buffer.allocUnsafe(length);
    readSync(this.descriptor!, bytes, { position });
    const { cluster, ids, rows } = deserialize(bytes) as Omit<Block, 'series'> & { ids: string[] };
    return { cluster, series: ids.map(seriesFromId), rows };
  }
}
