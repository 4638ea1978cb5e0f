import { type Block, type NamedSeries, seriesFromId, type SpillStore } from '@loopwatch/core';
import { appendFileSync, mkdtempSync, openSync, readSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { messageOf, UsageError } from '../usage-error';

/** The steady series come early and in every minute. They stay in memory, and are written as a number. */
const MOST_NUMBERED_SERIES = 16_000;

type Spilled = Omit<Block, 'series'> & { series: (number | string)[] };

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
  private readonly numbered: NamedSeries[] = [];
  private readonly numberById = new Map<string, number>();

  put({ cluster, series, rows }: Block): () => Block {
    const position = this.size;
    const length = this.append(serialize({ cluster, series: series.map((one) => this.refer(one)), rows }));
    return () => this.read(position, length);
  }

  private refer(series: NamedSeries): number | string {
    if (this.numbered.length < MOST_NUMBERED_SERIES && !this.numberById.has(series.id)) {
      this.numberById.set(series.id, this.numbered.push(series) - 1);
    }
    return this.numberById.get(series.id) ?? series.id;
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
    const { cluster, series, rows } = deserialize(bytes) as Spilled;
    const resolve = (one: number | string) =>
      typeof one === 'number' ? this.numbered[one]! : seriesFromId(one);
    return { cluster, series: series.map(resolve), rows };
  }
}
