import type { Commit } from '../../src/client/group';
import { partitionKey, type TopicPartition } from '../../src/client/partitions';
import type { Outgoing } from '../../src/client/producer';
import { type KafkaRecord, STREAM_HEADER } from '../../src/client/record-batches';
import type { Random } from './random';

/** Logs and committed offsets in memory. */
export class FakeBroker {
  now = 0;
  readonly commits = new Map<string, Commit>();
  private readonly logs = new Map<string, KafkaRecord[]>();

  log(place: TopicPartition): KafkaRecord[] {
    const key = partitionKey(place);
    if (!this.logs.has(key)) this.logs.set(key, []);
    return this.logs.get(key);
  }

  append(record: Outgoing, timestamp = this.now): void {
    const log = this.log(record);
    const key = record.key === null ? null : Buffer.from(record.key);
    const { cluster, [STREAM_HEADER]: stream } = record.headers ?? {};
    log.push({ offset: log.length, timestamp, key, value: record.value, cluster, stream });
  }

  fetch(place: TopicPartition, offset: number, most = Infinity) {
    const log = this.log(place);
    const records = log.slice(offset, offset + most);
    return { records, unreadable: [], next: offset + records.length, end: log.length };
  }

  /** What compaction would leave: the last record of each key. */
  compacted(place: TopicPartition): KafkaRecord[] {
    return [...new Map(this.log(place).map((record) => [String(record.key), record])).values()];
  }
}

/** Records on their way to the broker. A worker can die, or freeze, with any part of them sent. */
export class Outbox {
  private stages: Outgoing[][] = [];
  private commits: readonly Commit[] = [];

  constructor(private readonly broker: FakeBroker) {}

  get isEmpty(): boolean {
    return this.stages.length === 0;
  }

  fill(stages: readonly (readonly Outgoing[])[], commits: readonly Commit[]): void {
    this.stages = stages.map((stage) => [...stage]);
    this.commits = commits;
  }

  /** With `random`, it sends part of one partition's records, perhaps twice, and a commit may fail. */
  send(mayCommit: boolean, random?: Random): void {
    if (this.isEmpty) return;
    if (random === undefined) {
      for (const record of this.stages.splice(0).flat()) this.broker.append(record);
    } else {
      const [stage] = this.stages;
      const key = stage.length > 0 && partitionKey(random.pick(stage));
      const batch = stage.filter((record) => partitionKey(record) === key).slice(0, random.between(1, 3));
      for (const record of random.chance(0.3) ? [...batch, ...batch] : batch) this.broker.append(record);
      this.stages[0] = stage.filter((record) => !batch.includes(record));
      if (this.stages[0].length === 0) this.stages.shift();
    }
    if (!this.isEmpty || !mayCommit || random?.chance(0.5)) return;
    for (const commit of this.commits) this.broker.commits.set(partitionKey(commit), commit);
  }
}
