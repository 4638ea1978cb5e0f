import { type ClusterEngine, DAY, type EngineConfig, ROW_WORDS } from '@loopwatch/core';
import type { Commit } from '../client/group';
import type { Outgoing } from '../client/producer';
import type { KafkaRecord, Records } from '../client/record-batches';
import { blockFormat, decodeBlock } from '../formats/block';
import { asBuffer, isKnown } from '../formats/format';
import { type Checkpoint, markerFormat, parseSource, type RequestsLog } from '../formats/records';
import type { HeldClock } from '../role';
import type { KafkaSettings } from '../settings';
import { ownTopics } from '../topics';
import type { Published } from './published';
import { SourceClocks } from './source-clocks';
import { commitMetadata, type FoundLog, planTakeover } from './takeover';
import { TrackedCluster } from './tracked-cluster';

const MINUTE = 60_000;
/** Each report evaluates the whole tail again, so between seals they are rationed. */
const ReportPause = { atRest: 2000, whileSending: 20_000, perCluster: 250, longest: 40_000 };
const CHORES_MILLISECONDS = 10 * MINUTE;

export interface DetectCounts {
  events: number;
  redelivered: number;
  lostRecords: number;
}

export interface DetectContext {
  readonly kafka: KafkaSettings;
  readonly engine: EngineConfig;
  readonly counts: DetectCounts;
}

/** Once each stage has been acknowledged, in turn, the offset may be committed. */
export interface DetectFlush {
  readonly stages: readonly Outgoing[][];
  readonly commit: Commit;
}

/** Blocks and markers of one requests partition in; anomalies and checkpoints out. No I/O, and no clock. */
export class DetectPartition {
  readonly clusters = new Map<string, TrackedCluster>();
  private readonly replaying = new Set<TrackedCluster>();
  private readonly clocks = new SourceClocks();
  private readonly topicIds = new Map<string, Set<string>>();
  private readonly topic: string;
  private readonly log: RequestsLog;
  /** The next position to read. It is behind `reached` during a replay. */
  private position: number;
  /** Every block before this has been taken, by this owner or into a checkpoint. */
  private reached: number;
  /** All that arrived in any source before this time has been taken. */
  private passed = 0;
  private choresAt: number;

  /** `published` has read its partitions to their ends. */
  constructor(
    private readonly partition: number,
    private readonly context: DetectContext,
    private readonly published: Published,
    { found, commit, now }: { found: FoundLog; commit: Commit | undefined; now: number },
  ) {
    const topics = ownTopics(context.kafka);
    const checkpoints = published.checkpointedClusters.map((name) => published.checkpointOf(name)!);
    const { log, resumeAt, recreated } = planTakeover(found, commit, checkpoints, published.highestRevision);
    this.topic = topics.requests.name;
    this.log = log;
    this.position = this.reached = resumeAt;
    this.choresAt = now - CHORES_MILLISECONDS;
    if (recreated) this.noteLoss(topics[recreated].name, partition, null, now);
    for (const checkpoint of checkpoints) {
      for (const { source } of checkpoint.sources) this.isNewTopicId(source);
      const isComplete =
        checkpoint.isSettled && checkpoint.revision >= published.revisionOf(checkpoint.cluster);
      if (!isComplete || !this.isQuiet(checkpoint, now)) this.wake(checkpoint, now);
    }
    this.advanceTo(this.position);
  }

  /** Where to fetch from. It can move back, or jump ahead. */
  get offset(): number {
    return this.position - this.log.base;
  }

  get engines(): ClusterEngine[] {
    return [...this.clusters.values()].map(({ engine }) => engine);
  }

  /** Takes what a fetch from `offset` gave. */
  take({ records, unreadable, next }: Records, now: number): void {
    for (const batch of unreadable) this.noteLoss(this.topic, this.partition, batch.records, now);
    for (const record of records) {
      const position = this.log.base + record.offset;
      this.advanceTo(position);
      if (position === this.position && !this.takeRecord(record, now)) return;
    }
    this.advanceTo(this.log.base + next);
  }

  /** Seals what the markers allow. It yields after each minute, because a backlog can hold hours of them. */
  *seal(): Generator<void> {
    for (const cluster of this.clusters.values()) {
      if (!cluster.replay) yield* cluster.sealDue(this.passed, this.reached);
    }
  }

  /** Goes on from `offset`, because retention has removed what came before. */
  skipTo(offset: number, now: number): void {
    const position = this.log.base + offset;
    for (const cluster of this.replaying) {
      if (cluster.replay!.from >= position || !cluster.replay!.hadTail) continue;
      cluster.engine.markApproximate('lost-history');
      cluster.changed(this.reached);
    }
    if (position > this.reached) this.noteLoss(this.topic, this.partition, position - this.reached, now);
    this.advanceTo(position);
  }

  /** Another owner wrote about the cluster, so the topics may no longer say what this one knows. */
  contradicted(name: string, now: number): void {
    const cluster = this.clusters.get(name);
    const checkpoint = cluster ? undefined : this.published.checkpointOf(name);
    if (cluster) cluster.isSettled = false;
    if (checkpoint) this.wake(checkpoint, now);
    this.advanceTo(this.position);
  }

  /** The memory budget made this engine fold names or seal early. */
  shed({ name }: ClusterEngine): void {
    this.clusters.get(name)?.sealed(this.reached);
  }

  /** `isBehind`: more of the partition is waiting. `isLast`: the partition is about to be given up. */
  flush(now: number, { isBehind = false, isLast = false } = {}): DetectFlush {
    if (this.replaying.size === 0 && this.reached >= this.published.highestRevision) {
      for (const cluster of this.clusters.values()) this.flushCluster(cluster, now, isBehind, isLast);
      if (!isBehind && now - this.choresAt >= CHORES_MILLISECONDS) this.doChores(now);
    }
    let safe = this.reached;
    for (const { uncheckpointedFrom } of this.clusters.values())
      safe = Math.min(safe, uncheckpointedFrom ?? safe);
    const { topic, partition } = this;
    const metadata = commitMetadata(this.published.checkpointedClusters.length);
    return {
      stages: this.published.takeUnwritten(),
      commit: { topic, partition, offset: safe - this.log.base, metadata },
    };
  }

  heldClock(now: number): HeldClock | undefined {
    const slowest = this.clocks.slowest();
    const waits = [...this.clusters.values()].flatMap(({ schedule }) => schedule.waitingSince ?? []);
    const held = waits.filter((since) => since >= this.passed);
    if (slowest === undefined || held.length === 0) return undefined;
    const { topic, partition } = parseSource(slowest.source);
    return { topic, partition, seconds: Math.max(now - Math.min(...held), 0) / 1000, clusters: held.length };
  }

  private advanceTo(position: number): void {
    this.position = Math.max(this.position, position);
    for (const cluster of this.replaying) {
      if (cluster.end > this.position) continue;
      cluster.finishReplay();
      this.replaying.delete(cluster);
    }
    this.reached = Math.max(this.reached, this.position);
    if (this.replaying.size === 0) this.position = this.reached;
  }

  /** Returns false if the record woke a cluster, whose replay has to be read first. */
  private takeRecord({ key, value, timestamp }: KafkaRecord, now: number): boolean {
    const { position, context } = this;
    if (value === null || !isKnown(value, [blockFormat, markerFormat])) return true;
    if (key === null) {
      this.takeMarker(value, now);
      return true;
    }
    const name = asBuffer(key).toString();
    let cluster = this.clusters.get(name);
    if (cluster === undefined) {
      const checkpoint = this.published.checkpointOf(name);
      if (position < Math.max(this.reached, checkpoint?.replayTo ?? 0)) return true;
      if (checkpoint) {
        this.wake(checkpoint, now);
        this.advanceTo(this.position);
        return false;
      }
      this.clusters.set(name, (cluster = new TrackedCluster(name, context.engine, now)));
    }
    if (cluster.replay) {
      if (position >= cluster.replay.from) cluster.refill(decodeBlock(value), position);
    } else if (position >= Math.max(cluster.end, this.reached)) {
      const block = decodeBlock(value);
      const events = cluster.add(block, position, timestamp);
      context.counts.events += events;
      context.counts.redelivered += block.rows.length / ROW_WORDS - events;
    }
    return true;
  }

  private takeMarker(value: Uint8Array, now: number): void {
    const marker = markerFormat.decode(value);
    this.clocks.note(marker);
    for (const source of marker.sources) {
      if (this.isNewTopicId(source)) this.noteLoss(parseSource(source).topic, null, null, now);
    }
    this.passed = (this.clocks.slowest()?.time ?? 0) - this.context.kafka.producerDelaySeconds * 1000;
  }

  /** Whether the source's topic has been seen before, but only under other ids. */
  private isNewTopicId(source: string): boolean {
    const { topic, topicId } = parseSource(source);
    const ids = this.topicIds.get(topic) ?? new Set();
    if (ids.has(topicId)) return false;
    this.topicIds.set(topic, ids.add(topicId));
    return ids.size > 1;
  }

  private noteLoss(topic: string, partition: number | null, records: number | null, now: number): void {
    const name =
      records === null ? `${topic}/${partition ?? 'all'}` : `${topic}/${partition}/${this.reached}`;
    this.published.writeLoss(name, { revision: now, topic, partition, records, noticedAt: now });
    this.context.counts.lostRecords += records ?? 0;
  }

  private wake(checkpoint: Checkpoint, now: number): void {
    const cluster = new TrackedCluster(checkpoint.cluster, this.context.engine, now, checkpoint);
    this.clusters.set(cluster.name, cluster);
    this.replaying.add(cluster);
    if (!checkpoint.isSettled) cluster.changed(this.reached);
    this.position = Math.min(this.position, checkpoint.replayFrom);
    if (this.offset < 0) this.skipTo(0, now);
  }

  /** Such a cluster leaves memory, and is not replayed until it speaks again. */
  private isQuiet({ heardAt }: { heardAt: number }, now: number): boolean {
    return now - heardAt > this.context.engine.settings.horizonMinutes * MINUTE;
  }

  private isReportDue({ schedule, reportedAt }: TrackedCluster, now: number): boolean {
    const { atRest, whileSending, perCluster, longest } = ReportPause;
    const pause = (schedule.arrival < this.passed ? atRest : whileSending) + this.clusters.size * perCluster;
    return now - reportedAt >= Math.min(pause, longest);
  }

  private flushCluster(cluster: TrackedCluster, now: number, isBehind: boolean, isLast: boolean): void {
    const { engine, heardAt } = cluster;
    const hasTail = !isBehind && cluster.schedule.waitingSince === undefined;
    if (hasTail && now - heardAt > DAY && engine.pendingMinutes.length > 0) {
      engine.sealTail();
      cluster.sealed(this.reached);
    }
    const checkpointAge = now - cluster.checkpointedAt;
    const isCheckpointDue = isLast || checkpointAge >= this.context.kafka.checkpointSeconds * 1000;
    if (!cluster.isSettled && (cluster.hasNewSeal || isLast || this.isReportDue(cluster, now))) {
      const report = { ...engine.report({ tail: hasTail }), retired: engine.takeRetired() };
      this.published.publish({ ...report, hasTail, heardAt, topics: cluster.topics }, this.reached, now);
      Object.assign(cluster, { isSettled: hasTail, hasNewSeal: false, reportedAt: now });
      if (hasTail) cluster.uncheckpointedFrom ??= this.reached;
    }
    if (cluster.uncheckpointedFrom !== undefined && isCheckpointDue) {
      this.published.writeCheckpoint(cluster.checkpoint(this.reached, this.log, now), now);
    }
    const isAtRest = cluster.isSettled && cluster.uncheckpointedFrom === undefined;
    if (isAtRest && this.isQuiet(cluster, now)) this.clusters.delete(cluster.name);
  }

  private doChores(now: number): void {
    this.choresAt = now;
    this.published.expire(now);
    // A quiet cluster's tail is sealed after a day, while retention still holds its blocks.
    for (const name of this.published.checkpointedClusters) {
      const checkpoint = this.clusters.has(name) ? undefined : this.published.checkpointOf(name);
      if (checkpoint?.hasTail && now - checkpoint.heardAt > DAY) this.wake(checkpoint, now);
    }
    this.advanceTo(this.position);
  }
}
