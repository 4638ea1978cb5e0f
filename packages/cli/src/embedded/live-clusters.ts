import {
  BEFORE_TIME,
  type Block,
  ClusterEngine,
  type ClusterHours,
  type EngineCheckpoint,
  type EngineConfig,
  keepBudget,
  type KnownGap,
  Sources,
} from '@loopwatch/core';
import { type FleetMember, sum } from '@loopwatch/fleet';
import { RecentBlocks } from '../live/recent-blocks';
import { HourShelf } from './hour-shelf';
import { Rewind } from './rewind';

/** A small cluster's rewind is done at once. A large one's goes on in slices, so that senders and probes are answered. */
const RewindMilliseconds = { atOnce: 2000, slice: 200 };

interface LiveCluster {
  engine: ClusterEngine;
  readonly sources: Sources;
  heardAt: string;
  /** Undefined once events have come since it was made. */
  member: FleetMember | undefined;
}

export interface StoredCluster {
  readonly name: string;
  readonly heardAt: string;
  readonly checkpoint: EngineCheckpoint;
}

/** The engines of the clusters that one process hears from directly, with no partitions to wait for. */
export class LiveClusters {
  /** For live answers. */
  readonly recent: RecentBlocks;
  /** The blocks added so far, in order. A state folder has more of them than memory does. */
  storedBlocks = (): Iterator<Block> => this.recent.all();
  /** Rises when the reports change with no event added. */
  rewindsDone = 0;
  private rewind: Rewind | undefined;
  private readonly clusters = new Map<string, LiveCluster>();

  /** After stored clusters, `replay` the blocks that their checkpoints have counted, and call `finishReplay`. */
  constructor(
    private readonly config: EngineConfig,
    stored: readonly StoredCluster[] = [],
    private readonly shelf = new HourShelf(config.settings),
  ) {
    this.recent = new RecentBlocks(config.settings, (name) => this.clusters.get(name)!.engine);
    for (const { name, heardAt, checkpoint } of stored) {
      this.clusters.set(name, {
        engine: new ClusterEngine(name, config, checkpoint),
        sources: new Sources(),
        heardAt,
        member: undefined,
      });
    }
  }

  get size(): number {
    return this.clusters.size;
  }

  get bytes(): number {
    return sum([...this.clusters.values()], ({ engine }) => engine.bytes);
  }

  has(name: string): boolean {
    return this.clusters.has(name);
  }

  sealedMinute(name: string): number {
    return this.clusters.get(name)?.engine.sealedMinute ?? BEFORE_TIME;
  }

  add(block: Block, heardAt: string): void {
    const { engine, sources } = this.clusters.get(block.cluster) ?? {
      engine: new ClusterEngine(block.cluster, this.config),
      sources: new Sources(),
    };
    sources.add(block);
    engine.add(block, Date.parse(heardAt));
    this.rewind?.add(block, Date.parse(heardAt));
    this.clusters.set(block.cluster, { engine, sources, heardAt, member: undefined });
    this.recent.add(block);
  }

  noteGap(name: string, gap: KnownGap): void {
    const cluster = this.clusters.get(name);
    if (cluster === undefined) return;
    for (const engine of [cluster.engine, this.rewind?.engines.get(name)]) {
      engine?.noteGap(gap);
      engine?.markApproximate('lost-history');
    }
    cluster.member = undefined;
  }

  replay(block: Block): void {
    const cluster = this.clusters.get(block.cluster);
    if (cluster === undefined) return;
    cluster.sources.add(block);
    cluster.engine.replay(block);
    keepBudget([cluster.engine], this.config.settings);
    this.recent.add(block);
  }

  finishReplay(): void {
    for (const { engine, sources } of this.clusters.values()) sources.finishReplay(engine);
  }

  /** Whether a replay after a checkpoint made now would need events that are filed in these minutes. */
  needsAny(name: string, minutes: ReadonlySet<number>): boolean {
    const engine = this.clusters.get(name)?.engine;
    if (engine === undefined) return false;
    const isInHorizon = (minute: number) =>
      minute >= engine.replayFromMinute && minute <= engine.sealedMinute;
    return [...minutes].some(isInHorizon) || engine.pendingMinutes.some((minute) => minutes.has(minute));
  }

  *hoursOf(names: readonly string[], firstHour: number): Generator<ClusterHours> {
    for (const name of names) {
      const { engine } = this.clusters.get(name)!;
      this.shelveHours(engine);
      yield this.shelf.read(name, firstHour, engine.hours.unfinished);
    }
  }

  /** Throws if the hours that they no longer hold cannot be written. */
  checkpoints(): StoredCluster[] {
    for (const { engine } of this.clusters.values()) this.shelveHours(engine);
    this.shelf.flush();
    return Array.from(this.clusters, ([name, { engine, heardAt }]) => ({
      name,
      heardAt,
      checkpoint: engine.checkpoint(),
    }));
  }

  /** Evaluates the minutes that each cluster's clock has closed. */
  seal(): void {
    for (const { engine, sources } of this.clusters.values())
      sources.reviseGapsOf(engine, this.rewind?.engines.get(engine.name));
    if (this.rewind === undefined) this.beginRewind();
    for (const { engine, member } of this.clusters.values()) {
      if (member !== undefined) continue;
      engine.sealThrough(engine.close());
      engine.takeRetired();
      this.shelveHours(engine);
    }
    const engines = [...this.clusters.values()].map(({ engine }) => engine);
    for (const { name } of keepBudget(engines, this.config.settings))
      this.clusters.get(name)!.member = undefined;
  }

  members(): FleetMember[] {
    this.seal();
    return [...this.clusters.values()].map(
      (cluster) =>
        (cluster.member ??= { ...cluster.engine.report({ tail: true }), heardAt: cluster.heardAt }),
    );
  }

  private shelveHours({ name, hours }: ClusterEngine): void {
    for (const record of hours.takeFinished()) this.shelf.keep(name, record);
  }

  private beginRewind(): void {
    const wanting = [...this.clusters.values()].map(({ engine }) => engine).filter((one) => one.wantsRewind);
    if (wanting.length === 0) return;
    this.rewind = new Rewind(wanting, this.config, this.storedBlocks());
    this.continueRewind(this.rewind, RewindMilliseconds.atOnce);
  }

  private continueRewind(rewind: Rewind, milliseconds: number): void {
    if (!rewind.advance(milliseconds))
      return void setTimeout(() => this.continueRewind(rewind, RewindMilliseconds.slice)).unref();
    const rewound = rewind.finish();
    for (const name of rewind.engines.keys()) {
      const cluster = this.clusters.get(name)!;
      if (!rewound.has(name)) cluster.engine.giveUpRewind();
      this.shelveHours(cluster.engine);
      cluster.engine = rewound.get(name) ?? cluster.engine;
      cluster.member = undefined;
    }
    this.rewind = undefined;
    this.rewindsDone++;
  }
}
