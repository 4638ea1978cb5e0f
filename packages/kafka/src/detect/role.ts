import { setImmediate as nextTurn } from 'node:timers/promises';
import { budgetBytes, type EngineConfig, keepBudget } from '@loopwatch/core';
import { groupBy, sum } from '@loopwatch/fleet';
import { type Fetched, Fetcher, logBoundaries, type Position } from '../client/fetcher';
import type { Assignment, Commit, Group } from '../client/group';
import { partitionKey, partitionsOf } from '../client/partitions';
import { Producer } from '../client/producer';
import { Follower } from '../follower';
import { Lifecycle, TopicsChanged } from '../lifecycle';
import type { DetectStats, Role, RoleOptions } from '../role';
import { ensureTopics, layoutOf, type OwnTopics, ownTopics, partitionCount } from '../topics';
import { batchAttributes, inSpan } from '../tracing';
import { type DetectContext, type DetectFlush, DetectPartition } from './detect-partition';
import { HourWriter } from './hour-writer';
import { Published } from './published';

const METADATA_MILLISECONDS = 4000;
const COMMIT_MILLISECONDS = 5000;
const LONGEST_TURN_MILLISECONDS = 50;
/** Memory is added up after blocks of this share of the budget. After each fetch, it would cost more than the fetch. */
const BUDGET_CHECK_SHARE = 1 / 512;

export interface DetectOptions extends RoleOptions {
  readonly engine: EngineConfig;
}

interface Owned {
  readonly commit: Commit | undefined;
  readonly follower: Follower;
  readonly published: Published;
  /** Made once the follower has caught up. */
  machine?: DetectPartition;
  end: number;
}

export function startDetect(options: DetectOptions): Role<DetectStats> {
  const lifecycle = new Lifecycle('detect', options);
  const role = new DetectRole(lifecycle, options);
  lifecycle.start(() => role.session());
  return {
    stop: lifecycle.stop,
    isAlive: lifecycle.isAlive,
    isReady: () => role.isReady,
    stats: () => role.stats(),
  };
}

/** Moves records between Kafka and a `DetectPartition` for each partition that this worker owns. */
class DetectRole {
  private readonly topics: OwnTopics;
  private readonly context: DetectContext;
  private readonly producer: Producer;
  private readonly hours: HourWriter;
  private readonly owned = new Map<number, Owned>();
  private assignment: Assignment | undefined;
  private layout = '';
  private committing: Promise<unknown> | undefined;
  private committedAt = 0;
  private yieldedAt = 0;
  private uncheckedBytes = 0;

  constructor(
    private readonly lifecycle: Lifecycle,
    private readonly options: DetectOptions,
  ) {
    this.topics = ownTopics(options.kafka);
    this.context = { ...options, counts: { events: 0, redelivered: 0, lostRecords: 0 } };
    this.producer = new Producer(lifecycle.client);
    this.hours = new HourWriter(lifecycle.connect(options), this.topics.hours);
  }

  get isReady(): boolean {
    return this.lifecycle.isWorking && this.assignment !== undefined;
  }

  stats(): DetectStats {
    const topic = this.topics.requests.name;
    const engines = this.machines.flatMap((machine) => machine.engines);
    const held = this.machines.flatMap((machine) => machine.heldClocks(Date.now()));
    return {
      ...this.context.counts,
      lag: [...this.owned].map(([partition, { machine, end }]) => ({
        topic,
        partition,
        records: Math.max(end - (machine?.offset ?? 0), 0),
      })),
      clusters: engines.length,
      heldClocks: [...groupBy(held, partitionKey).values()].map((same) => ({
        ...same[0],
        seconds: Math.max(...same.map(({ seconds }) => seconds)),
        clusters: sum(same, ({ clusters }) => clusters),
      })),
      bytesWritten: this.producer.bytesWritten + this.hours.bytesWritten,
      memoryBytes: sum(engines, ({ bytes }) => bytes),
    };
  }

  async session(): Promise<void> {
    const { lifecycle } = this;
    const { client } = lifecycle;
    const { requests, anomalies, clusters } = this.topics;
    this.owned.clear();
    this.assignment = undefined;
    await this.hours.send([]);
    await ensureTopics(client, [requests, anomalies, clusters]);
    this.layout = layoutOf(client, client.topics!);
    const counts = client.topics!.map((topic) => partitionCount(client, topic));
    if (new Set(counts).size > 1) {
      throw new Error(
        `${client.topics!.join(', ')} need equal numbers of partitions, and have ${counts.join(', ')}.`,
      );
    }
    const group = lifecycle.join(partitionsOf(requests.name, counts[0]!));
    const fetcher = new Fetcher(client);

    while (!lifecycle.isStopping) {
      await this.persist(() => client.refresh(METADATA_MILLISECONDS));
      this.checkLayout();
      if (group.assignment !== undefined && group.assignment !== this.assignment)
        await this.adopt(group.assignment, group);
      for (const [partition, owned] of this.owned) {
        if (!owned.machine && owned.follower.isCaughtUp) await this.begin(partition, owned);
      }
      for (const fetched of await fetcher.poll(this.positions)) await this.take(fetched);
      // After a freeze, another worker may be the owner by now.
      if (group.isCurrent && group.assignment === this.assignment)
        await this.flush([...this.owned.values()], group, false);
    }
    await this.committing;
    await this.flush([...this.owned.values()], group, true);
    await this.committing;
  }

  private get machines(): DetectPartition[] {
    return [...this.owned.values()].flatMap(({ machine }) => machine ?? []);
  }

  private get positions(): Position[] {
    const topic = this.topics.requests.name;
    return [...this.owned].flatMap(([partition, { follower, machine }]) => [
      ...follower.positions,
      ...(machine ? [{ topic, partition, offset: machine.offset }] : []),
    ]);
  }

  private readonly checkLayout = (): true => {
    const { client } = this.lifecycle;
    if (layoutOf(client, client.topics!) !== this.layout) throw new TopicsChanged();
    return true;
  };

  private persist<Result>(attempt: () => Promise<Result>): Promise<Result> {
    return this.lifecycle.client.persist(attempt, this.checkLayout);
  }

  /** State stays for the partitions that stay. It is still true after a lost tenure: it comes from the log alone. */
  private async adopt(assignment: Assignment, group: Group): Promise<void> {
    const { requests, anomalies, clusters } = this.topics;
    const mine = assignment.partitions.map(({ partition }) => partition);
    for (const partition of this.owned.keys()) if (!mine.includes(partition)) this.owned.delete(partition);
    const added = assignment.partitions.filter(({ partition }) => !this.owned.has(partition));
    const commits = await this.persist(() => group.committed(added));
    for (const { partition } of added) {
      const places = [anomalies, clusters].map(({ name }) => ({ topic: name, partition }));
      this.owned.set(partition, {
        commit: commits.get(partitionKey({ topic: requests.name, partition })),
        follower: await this.persist(() => Follower.of(this.lifecycle.client, places)),
        published: new Published(this.options.kafka, partition),
        end: 0,
      });
    }
    this.assignment = assignment;
  }

  private async boundaries(partition: number): Promise<{ start: number; end: number }> {
    const place = { topic: this.topics.requests.name, partition };
    const find = async (boundary: 'start' | 'end') =>
      (await logBoundaries(this.lifecycle.client, [place], boundary)).get(partitionKey(place))!;
    return this.persist(async () => ({ start: await find('start'), end: await find('end') }));
  }

  private async begin(partition: number, owned: Owned): Promise<void> {
    const { id: topicId, leaders } = this.lifecycle.client.metadata.topics.get(this.topics.requests.name)!;
    const found = { topicId, partitions: leaders.length, ...(await this.boundaries(partition)) };
    owned.end = found.end;
    owned.machine = new DetectPartition(partition, this.context, owned.published, {
      found,
      commit: owned.commit,
      now: Date.now(),
    });
  }

  private async take(fetched: Fetched): Promise<void> {
    const { topic, partition, log } = fetched;
    const owned = this.owned.get(partition);
    if (owned === undefined) return;
    const { follower, published, machine } = owned;
    if (topic !== this.topics.requests.name) {
      for (const record of follower.take(fetched)) {
        const cluster = published.observe(topic, record);
        if (cluster !== undefined) machine?.contradicted(cluster, Date.now());
      }
      return;
    }
    if (machine?.offset !== fetched.offset) return;
    if (log === undefined) return this.recoverOffset(partition, machine);
    owned.end = log.end;
    const batch = log.read();
    const work = async () => {
      machine.take(batch, Date.now());
      for (const sealing = machine.seal(); !sealing.next().done;) await this.letOthersRun();
    };
    const blocks = batch.records.filter(({ key }) => key !== null);
    if (blocks.length === 0) return work();
    await inSpan('detect', batchAttributes(fetched, blocks.length), work);
    this.uncheckedBytes += sum(blocks, ({ value }) => value?.length ?? 0);
    if (this.uncheckedBytes >= budgetBytes(this.options.engine.settings) * BUDGET_CHECK_SHARE)
      this.keepWithinBudget();
  }

  private keepWithinBudget(): void {
    const { machines } = this;
    this.uncheckedBytes = 0;
    const shed = keepBudget(
      machines.flatMap(({ engines }) => engines),
      this.options.engine.settings,
    );
    for (const engine of shed) for (const machine of machines) machine.shed(engine);
  }

  /** Heartbeats and probes share this thread. */
  private async letOthersRun(): Promise<void> {
    if (Date.now() - this.yieldedAt < LONGEST_TURN_MILLISECONDS) return;
    await nextTurn();
    this.yieldedAt = Date.now();
  }

  private async recoverOffset(partition: number, machine: DetectPartition): Promise<void> {
    const { start, end } = await this.boundaries(partition);
    await this.persist(() => this.lifecycle.client.refresh());
    this.checkLayout();
    if (machine.offset > end) throw new TopicsChanged();
    if (machine.offset >= start) return;
    const fields = { topic: this.topics.requests.name, partition, offset: machine.offset, start };
    this.options.logger.warn(fields, 'Retention has removed blocks that were still to be read');
    machine.skipTo(start, Date.now());
  }

  private async flush(partitions: readonly Owned[], group: Group, isLast: boolean): Promise<void> {
    const now = Date.now();
    const flushes: DetectFlush[] = [];
    for (const { machine, end } of partitions) {
      if (machine) flushes.push(machine.flush(now, { isBehind: machine.offset < end, isLast }));
      await this.letOthersRun();
    }
    await this.hours.send(flushes.flatMap(({ hours }) => hours));
    for (const stage of [0, 1]) {
      const records = flushes.flatMap(({ stages }) => stages[stage]!);
      if (records.length === 0) continue;
      await inSpan('detect send', { 'messaging.batch.message_count': records.length }, () =>
        this.producer.send(records, this.checkLayout),
      );
    }
    if (!isLast && now - this.committedAt < COMMIT_MILLISECONDS) return;
    this.committedAt = now;
    // Not awaited: during a rebalance it waits behind the join.
    this.committing ??= group
      .commit(flushes.map(({ commit }) => commit))
      .finally(() => (this.committing = undefined));
  }
}
