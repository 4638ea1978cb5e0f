import { createReader, explainRejections, type Reader, type ReaderOptions } from '@loopwatch/audit';
import { groupBy, sum } from '@loopwatch/fleet';
import { type Fetched, Fetcher, logBoundaries } from '../client/fetcher';
import type { Assignment, Commit, Group } from '../client/group';
import { requestMetadata } from '../client/metadata';
import { partitionKey, partitionsOf, type TopicPartition } from '../client/partitions';
import { Producer } from '../client/producer';
import { sourceName } from '../formats/records';
import { Lifecycle, TopicsChanged } from '../lifecycle';
import type { ExtractStats, Role, RoleOptions } from '../role';
import { ensureTopics, layoutOf, ownTopics, partitionCount } from '../topics';
import { batchAttributes, inSpan } from '../tracing';
import { readerOptions } from './cluster-names';
import { Extractor, noExtractCounts } from './extractor';
import { isCommitFor, Source } from './source';

const FLUSH_MILLISECONDS = 3000;
const PATTERN_MILLISECONDS = 10_000;
const ADVICE_MILLISECONDS = 5 * 60_000;

export interface ExtractOptions extends RoleOptions {
  /** Such as plugins' decoders. */
  readonly reader?: ReaderOptions;
}

export function startExtract(options: ExtractOptions): Role<ExtractStats> {
  const lifecycle = new Lifecycle('extract', options);
  const role = new ExtractRole(lifecycle, options);
  lifecycle.start(() => role.session());
  return {
    stop: lifecycle.stop,
    isAlive: lifecycle.isAlive,
    isReady: () => role.isReady,
    stats: () => role.stats(),
  };
}

/** Moves records between Kafka and an `Extractor`. */
class ExtractRole {
  private readonly counts = noExtractCounts();
  private readonly reader: Reader;
  private readonly producer: Producer;
  private readonly ends = new Map<string, number>();
  private readonly advisedAt = new Map<string, number>();
  private sources = new Map<string, Source>();
  private assignment: Assignment | undefined;
  private matched = { topics: [] as string[], at: 0 };
  /** A topic that appears later is read from its start, whatever `startAt` says. */
  private isFirstLook = true;
  private committing: Promise<unknown> | undefined;

  constructor(
    private readonly lifecycle: Lifecycle,
    private readonly options: ExtractOptions,
  ) {
    this.reader = createReader({ ...options.reader, ...readerOptions(options.kafka.clusterName) });
    this.producer = new Producer(lifecycle.client);
  }

  get isReady(): boolean {
    return this.lifecycle.isWorking && this.assignment !== undefined;
  }

  stats(): ExtractStats {
    const lag = [...this.sources].map(([key, { topic, partition, offset }]) => ({
      topic,
      partition,
      records: Math.max((this.ends.get(key) ?? 0) - offset, 0),
    }));
    return { ...structuredClone(this.counts), lag, bytesWritten: this.producer.bytesWritten };
  }

  /** Runs for as long as the topics stay as they are. What was not flushed by then is read again. */
  async session(): Promise<void> {
    const { lifecycle, options } = this;
    const { client } = lifecycle;
    const { requests, clusters, deadLetters } = ownTopics(options.kafka);
    await ensureTopics(client, [requests, clusters, deadLetters]);
    const audit = await this.describeTopics();
    const watched = [...client.topics!];
    const layout = layoutOf(client, watched);
    const partitions = audit.flatMap((topic) => partitionsOf(topic, partitionCount(client, topic)));
    const names = partitions.map((partition) => sourceName(partition, this.topicId(partition)));
    this.warnOfMissing(audit);

    const group = lifecycle.join(partitions);
    const extractor = new Extractor(
      options.kafka,
      this.reader,
      partitionCount(client, requests.name),
      this.counts,
    );
    const fetcher = new Fetcher(client, { gather: true });
    this.sources = new Map();
    this.assignment = undefined;
    let flushedAt = Date.now();
    const flush = async () => {
      flushedAt = Date.now();
      const isSame =
        (await this.describeTopics()).join() === audit.join() && layoutOf(client, watched) === layout;
      if (!isSame) {
        this.isFirstLook = false;
        throw new TopicsChanged();
      }
      if (this.sources.size === 0) return;
      const { records, commits } = extractor.flush([...this.sources.values()], names, flushedAt);
      await inSpan('extract send', { 'messaging.batch.message_count': records.length }, () =>
        this.producer.send(records, () => this.throwIfChanged(watched, layout)),
      );
      // Not awaited: during a rebalance it waits behind the join.
      this.committing ??= group.commit(commits).finally(() => (this.committing = undefined));
      this.advise();
    };

    while (!lifecycle.isStopping) {
      const { assignment } = group;
      if (assignment !== undefined && assignment !== this.assignment) {
        await flush();
        await client.persist(
          () => this.adopt(assignment, group, partitions),
          () => this.throwIfChanged(watched, layout),
        );
      }
      for (const fetched of await fetcher.poll([...this.sources.values()]))
        await this.take(fetched, extractor);
      if (extractor.isFull || Date.now() - flushedAt >= FLUSH_MILLISECONDS) await flush();
    }
    await this.committing;
    await flush();
    await this.committing;
  }

  private throwIfChanged(watched: readonly string[], layout: string): true {
    if (layoutOf(this.lifecycle.client, watched) !== layout) throw new TopicsChanged();
    return true;
  }

  private topicId({ topic }: TopicPartition): string {
    return this.lifecycle.client.metadata.topics.get(topic)?.id ?? '';
  }

  /** Refreshes the metadata, and names the audit topics. */
  private describeTopics(): Promise<readonly string[]> {
    const { client } = this.lifecycle;
    const { topics, topicPattern } = this.options.kafka;
    const { requests, clusters, deadLetters, ...others } = ownTopics(this.options.kafka);
    const written = [requests.name, clusters.name, deadLetters.name];
    return client.persist(async () => {
      if (topicPattern !== undefined && Date.now() - this.matched.at > PATTERN_MILLISECONDS) {
        const all = await client.callAny((broker) => requestMetadata(broker, undefined));
        const own = [...written, ...Object.values(others).map(({ name }) => name)];
        const pattern = new RegExp(`^(?!__)(?:${topicPattern})$`);
        const matches = [...all.topics.keys()].filter((topic) => pattern.test(topic) && !own.includes(topic));
        this.matched = { topics: matches.sort(), at: Date.now() };
      }
      const audit = topicPattern === undefined ? [...new Set(topics)] : this.matched.topics;
      client.topics = [...written, ...audit];
      await client.refresh();
      return audit;
    });
  }

  private warnOfMissing(audit: readonly string[]): void {
    const { logger, kafka } = this.options;
    if (audit.length === 0) logger.warn({}, `No topic matches ${kafka.topicPattern} yet. Waiting for one.`);
    for (const topic of audit.filter((name) => partitionCount(this.lifecycle.client, name) === 0)) {
      logger.warn({ topic }, `The topic ${topic} does not exist yet. Waiting for it.`);
    }
  }

  private async adopt(assignment: Assignment, group: Group, all: readonly TopicPartition[]): Promise<void> {
    const assigned = new Set(assignment.partitions.map(partitionKey));
    const own = all.filter((partition) => assigned.has(partitionKey(partition)));
    const kept = assignment.tenure === this.assignment?.tenure ? this.sources : new Map<string, Source>();
    const starts = await this.startsOf(group, all);
    this.sources = new Map(
      own.map((partition) => {
        const key = partitionKey(partition);
        return [key, kept.get(key) ?? new Source(starts.get(key)!, this.topicId(partition))];
      }),
    );
    this.assignment = assignment;
  }

  private async startsOf(group: Group, all: readonly TopicPartition[]): Promise<Map<string, Commit>> {
    const starts = await group.committed(all);
    const isLatest = this.options.kafka.startAt === 'latest' && starts.size === 0 && this.isFirstLook;
    const unread = all.filter((partition) => {
      const commit = starts.get(partitionKey(partition));
      return commit === undefined || !isCommitFor(this.topicId(partition), commit);
    });
    const offsets = await logBoundaries(this.lifecycle.client, unread, isLatest ? 'end' : 'start');
    const fresh = unread.map((partition) => ({
      ...partition,
      offset: offsets.get(partitionKey(partition))!,
      metadata: null,
    }));
    // For the whole group at once, or each later owner would take a later end.
    if (isLatest && !(await group.commit(fresh))) throw new Error('Cannot store where the group starts');
    for (const commit of fresh) starts.set(partitionKey(commit), commit);
    return starts;
  }

  private async take(fetched: Fetched, extractor: Extractor): Promise<void> {
    const key = partitionKey(fetched);
    const source = this.sources.get(key);
    if (source?.offset !== fetched.offset) return;
    const { log, askedAt } = fetched;
    if (log === undefined) return this.recoverOffset(source, extractor);
    this.ends.set(key, log.end);
    const batch = log.read();
    const work = () => extractor.take(source, batch, log.end, askedAt, Date.now());
    if (batch.records.length === 0) work();
    else await inSpan('extract', batchAttributes(source, batch.records.length), work);
  }

  private async recoverOffset(source: Source, extractor: Extractor): Promise<void> {
    const { client } = this.lifecycle;
    const key = partitionKey(source);
    const layout = layoutOf(client, [source.topic]);
    const boundary = (which: 'start' | 'end') =>
      client.persist(
        async () => (await logBoundaries(client, [source], which)).get(key)!,
        () => this.throwIfChanged([source.topic], layout),
      );
    const [start, end] = [await boundary('start'), await boundary('end')];
    await this.describeTopics();
    this.throwIfChanged([source.topic], layout);
    if (source.offset >= start && source.offset <= end) return;
    const fields = { topic: source.topic, partition: source.partition, offset: source.offset, start, end };
    this.options.logger.error(fields, `Records of ${key} were gone before they were read`);
    extractor.skipTo(source, source.offset < start ? start : end, Date.now());
  }

  /** When most of a topic is unreadable, says what to change at the sender. */
  private advise(): void {
    for (const [topic, sources] of groupBy(this.sources.values(), (source) => source.topic)) {
      const rejected: Record<string, number> = {};
      for (const [reason, count] of sources.flatMap((source) => Object.entries(source.rejected))) {
        rejected[reason] = (rejected[reason] ?? 0) + count;
      }
      const events = sum(sources, (source) => source.events);
      const advice = explainRejections({
        events,
        skipped: sum(sources, (source) => source.skipped),
        rejected,
      });
      if (advice === undefined || Date.now() - (this.advisedAt.get(topic) ?? 0) < ADVICE_MILLISECONDS)
        continue;
      this.advisedAt.set(topic, Date.now());
      this.options.logger.warn({ topic }, `${topic}: ${advice}`);
    }
  }
}
