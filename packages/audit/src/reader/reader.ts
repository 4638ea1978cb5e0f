import { Column, ROW_WORDS, type Block, type NamedSeries } from '@loopwatch/core';
import { Unwrapper, type Contents, type EnvelopeOptions } from '../envelopes/unwrap';
import { readEvent } from '../events/event';
import type { Rejection } from '../rejections';
import { readRecord, unpack } from './reference';

export const DEFAULT_CLUSTER = 'default';

export interface ReaderOptions extends EnvelopeOptions {
  /** Take the cluster from `clusterOf` alone, so that a record cannot speak for another cluster. */
  readonly pinCluster?: boolean;
}

export interface ReadResult<R = Rejection> {
  /** One per cluster. */
  readonly blocks: Block[];
  readonly events: number;
  /** Records and entries that are not API audit events. */
  readonly skipped: number;
  readonly rejections: R[];
  /** Records that the scanner left to the slower reference reader. */
  readonly declined: number;
}

export interface Reader {
  /**
   * An event's cluster is the envelope's, else `clusterOf(record)`, else `clusterField`, else `default`.
   * The result keeps no reference to the records. A null or blank record counts as nothing.
   */
  read(
    records: readonly (Uint8Array | null)[],
    clusterOf?: (record: number) => string | undefined,
  ): ReadResult;
}

export function createReader(options: ReaderOptions = {}): Reader {
  const unwrapper = new Unwrapper(options);
  const known = new Map<string, NamedSeries>();
  const row = new Int32Array(ROW_WORDS);
  return {
    read(records, clusterOf) {
      const clusters = new Map<string, { series: Map<NamedSeries, number>; rows: number[] }>();
      const rejections: Rejection[] = [];
      let [events, skipped, record] = [0, 0, 0];
      if (known.size > 100_000) known.clear();
      const contents: Contents = {
        skip: () => void skipped++,
        reject: (reason) => void rejections.push({ record, reason }),
        event(event, naming) {
          const fresh = readEvent(event, row);
          if (typeof fresh === 'string') return contents.reject(fresh);
          const series = known.get(fresh.id) ?? fresh;
          known.set(series.id, series);
          const given = clusterOf?.(record);
          const name =
            (options.pinCluster ? given : naming.envelope || given || naming.field) || DEFAULT_CLUSTER;
          const block = clusters.get(name) ?? { series: new Map<NamedSeries, number>(), rows: [] };
          clusters.set(name, block);
          if (!block.series.has(series)) block.series.set(series, block.series.size);
          row[Column.series] = block.series.get(series)!;
          row[Column.record] = record;
          block.rows.push(...row);
          events++;
        },
      };
      for (; record < records.length; record++) {
        const bytes = unpack(records[record] ?? new Uint8Array());
        if (typeof bytes === 'string') contents.reject(bytes);
        else readRecord(bytes, unwrapper, contents);
      }
      const blocks = [...clusters].map(([cluster, { series, rows }]) => ({
        cluster,
        series: [...series.keys()],
        rows: Int32Array.from(rows),
      }));
      return { blocks, events, skipped, rejections, declined: records.length };
    },
  };
}
