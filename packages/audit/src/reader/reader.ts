import type { EnvelopeOptions } from '../envelopes/unwrap';
import { MIB } from '../limits';
import { Scanner, type ScannerOptions } from '../scanner/scanner';
import { Collector, type ClusterRule, type ReadResult } from './collector';
import { unpack } from './reference';

/** Small enough to stay in the processor's cache between the copy and the scan. */
const BATCH_BYTES = MIB / 4;
const EMPTY = new Uint8Array();

export interface ReaderOptions extends EnvelopeOptions {
  /** Take the cluster from `clusterOf` alone, so that a record cannot speak for another cluster. */
  readonly pinCluster?: boolean;
}

type ClusterOf = (record: number) => string | undefined;

export interface Reader {
  /**
   * An event's cluster is the envelope's, else `clusterOf(record)`, else `clusterField`, else `default`.
   * The result keeps no reference to the records. A null or blank record counts as nothing.
   */
  read(records: readonly (Uint8Array | null)[], clusterOf?: ClusterOf): ReadResult;
}

export function clusterRule(
  isPinned: boolean | undefined,
  clusterOf: ClusterOf = () => undefined,
): ClusterRule {
  return isPinned ? clusterOf : (record, { envelope, field }) => envelope || clusterOf(record) || field;
}

export function scannerOptions({ clusterField, decoders = [] }: EnvelopeOptions): ScannerOptions {
  return { clusterField, declineEnvelopes: decoders.length > 0 };
}

/** Make one and keep it: it holds a scanner, and remembers the series that it has seen. */
export function createReader(
  options: ReaderOptions = {},
  scanner = new Scanner(scannerOptions(options)),
): Reader {
  const collector = new Collector(options);
  const interpreter = collector.createInterpreter();
  return {
    read(records, clusterOf) {
      collector.clusterRule = clusterRule(options.pinCluster, clusterOf);
      let batch: Uint8Array[] = [];
      let batchBytes = 0;
      const scanBatch = () => {
        collector.declined += interpreter.interpret(scanner.scanRecords(batch), collector);
        collector.firstRecord += batch.length;
        batch = [];
        batchBytes = 0;
      };
      for (const record of records) {
        let bytes = unpack(record ?? EMPTY);
        if (typeof bytes === 'string') {
          scanBatch();
          collector.record = 0;
          collector.reject(bytes);
          bytes = EMPTY;
        }
        batch.push(bytes);
        batchBytes += bytes.length + 1;
        if (batchBytes >= BATCH_BYTES) scanBatch();
      }
      scanBatch();
      return collector.take();
    },
  };
}
