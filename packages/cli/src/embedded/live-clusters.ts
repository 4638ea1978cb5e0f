import { type Block, ClusterEngine, type EngineConfig, isoTime, keepBudget } from '@loopwatch/core';
import { type FleetMember, sum } from '@loopwatch/fleet';

interface LiveCluster {
  readonly engine: ClusterEngine;
  heardAt: string;
  /** Undefined once events have come since it was made. */
  member: FleetMember | undefined;
}

/** The engines of the clusters that one process hears from directly, with no partitions to wait for. */
export class LiveClusters {
  private readonly clusters = new Map<string, LiveCluster>();

  constructor(private readonly config: EngineConfig) {}

  get size(): number {
    return this.clusters.size;
  }

  get bytes(): number {
    return sum([...this.clusters.values()], ({ engine }) => engine.bytes);
  }

  has(name: string): boolean {
    return this.clusters.has(name);
  }

  add(block: Block): void {
    const engine = this.clusters.get(block.cluster)?.engine ?? new ClusterEngine(block.cluster, this.config);
    engine.add(block);
    this.clusters.set(block.cluster, { engine, heardAt: isoTime(Date.now()), member: undefined });
  }

  /** Evaluates the minutes that each cluster's clock has closed. */
  seal(): void {
    for (const { engine, member } of this.clusters.values()) {
      if (member !== undefined) continue;
      engine.sealThrough(engine.closedMinute);
      engine.takeRetired();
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
}
