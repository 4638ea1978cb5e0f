import type { Client } from './client/client';
import { type Fetched, logBoundaries, type Position } from './client/fetcher';
import { partitionKey, type TopicPartition } from './client/partitions';
import type { KafkaRecord } from './client/record-batches';
import { TopicsChanged } from './lifecycle';
import type { PartitionLag } from './role';

interface Place extends TopicPartition {
  offset: number;
  end: number;
  /** What has to be read before the reader counts as caught up. */
  target: number;
}

/** Reads partitions of compacted topics from their start, in no group. */
export class Follower {
  private constructor(private readonly places: ReadonlyMap<string, Place>) {}

  static async of(client: Client, partitions: readonly TopicPartition[]): Promise<Follower> {
    const starts = await logBoundaries(client, partitions, 'start');
    const places = partitions.map((partition): [string, Place] => {
      const key = partitionKey(partition);
      return [key, { ...partition, offset: starts.get(key)!, end: 0, target: 0 }];
    });
    const follower = new Follower(new Map(places));
    await follower.aimAtEnd(client);
    return follower;
  }

  get positions(): Position[] {
    return [...this.places.values()];
  }

  get isCaughtUp(): boolean {
    return [...this.places.values()].every(({ offset, target }) => offset >= target);
  }

  get lag(): PartitionLag[] {
    return [...this.places.values()].map(({ topic, partition, offset, end }) => ({
      topic,
      partition,
      records: Math.max(end - offset, 0),
    }));
  }

  async aimAtEnd(client: Client): Promise<void> {
    const ends = await logBoundaries(client, this.positions, 'end');
    for (const [key, place] of this.places) place.end = place.target = ends.get(key)!;
  }

  take(fetched: Fetched): readonly KafkaRecord[] {
    const place = this.places.get(partitionKey(fetched));
    if (place?.offset !== fetched.offset) return [];
    if (fetched.log === undefined) throw new TopicsChanged();
    const { records, next } = fetched.log.read();
    place.offset = next;
    place.end = fetched.log.end;
    return records;
  }
}
