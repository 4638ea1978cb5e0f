import { stripBodies, type StrippedBatch } from '@loopwatch/audit';

/** Under Kafka's default limit on a record. Without bodies, an event is a few kilobytes. */
const LARGEST_EVENT_BYTES = 900_000;

export interface StrippedRecords extends StrippedBatch {
  /** For each event, the index of its record. */
  readonly origins: number[];
}

/** What may be stored of a sender's records. `clusterOf` turns the name in an envelope into the cluster's. */
export function stripRecords(
  records: readonly Uint8Array[],
  sender: string,
  clusterOf: (name: string) => string,
): StrippedRecords {
  const batch = { events: [], names: [], origins: [], skipped: 0, rejections: [] } as StrippedRecords & {
    skipped: number;
  };
  for (const [origin, record] of records.entries()) {
    const { events, names, skipped, rejections } = stripBodies(record, sender);
    batch.skipped += skipped;
    for (const reason of rejections) batch.rejections.push(reason);
    events.forEach((event, index) => {
      // One event that Kafka would never take must not fail its whole batch, again and again.
      if (event.length > LARGEST_EVENT_BYTES) return void batch.rejections.push('too-large');
      batch.events.push(event);
      batch.origins.push(origin);
      batch.names.push(clusterOf(names[index]!));
    });
  }
  return batch;
}
