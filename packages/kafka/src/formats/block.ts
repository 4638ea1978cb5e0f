import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import { type Block, seriesFromId } from '@loopwatch/core';
import { Format } from './format';
import { packRows, type Run, unpackRows } from './rows';
import { type PackedSeries, type SeriesTable, type Streams, unpackSeries } from './series-table';

/** Smaller blocks gain more from the producer's gzip, which sees the texts of many clusters at once. */
const WORTH_DEFLATING_BYTES = 8192;

export interface BlockHead {
  readonly cluster: string;
  readonly arrival: number;
  readonly runs: readonly Run[];
}

/** A block whose `record` column holds each row's offset, counted from that of its run. */
export type SourcedBlock = Block & BlockHead & { readonly streams?: Streams };

export interface EncodedBlock {
  readonly value: Buffer;
  /** Its texts are deflated, and the rest is mostly hashes. */
  readonly isCompressed: boolean;
}

const version1 = new Format<BlockHead & { series: string[]; rows: Buffer }>('block');
const version2 = new Format<
  BlockHead & PackedSeries & { onTimeArrival: 0; isDeflated: boolean; rows: Buffer }
>('block-v2');
export const BLOCK_FORMATS = [version2, version1];

/** `keepsAuditId` has a 1 for each row whose whole audit id is kept as a sample. */
export function encodeBlock(
  head: BlockHead,
  table: SeriesTable,
  rows: Int32Array,
  keepsAuditId: ArrayLike<number>,
): EncodedBlock {
  const { texts, series } = table.pack();
  const packedRows = packRows(rows, head.runs, keepsAuditId);
  const isDeflated = texts.length + packedRows.length >= WORTH_DEFLATING_BYTES;
  const value = version2.encode({
    ...head,
    onTimeArrival: 0,
    isDeflated,
    texts: isDeflated ? deflateRawSync(texts, { level: constants.Z_BEST_SPEED }) : texts,
    series,
    rows: packedRows,
  });
  return { value, isCompressed: isDeflated };
}

export function decodeBlock(bytes: Uint8Array): SourcedBlock {
  if (version1.wrote(bytes)) {
    const { series, rows, ...head } = version1.decode(bytes);
    return { ...head, series: series.map(seriesFromId), rows: unpackRows(rows, head.runs) };
  }
  const { cluster, arrival, runs, isDeflated, texts, series, rows } = version2.decode(bytes);
  return {
    cluster,
    arrival,
    runs,
    ...unpackSeries({ texts: isDeflated ? inflateRawSync(texts) : texts, series }),
    rows: unpackRows(rows, runs),
  };
}
