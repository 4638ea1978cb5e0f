import type { HourListener } from '../hours/hour-record';
import { remembered } from '../features/remembered';
import type { SpillStore } from '../minutes/pending-minutes';
import type { ClusterReport } from '../report';
import type { Block } from '../requests/block';
import { Sources } from '../witness/sources';
import { ClusterEngine } from './cluster-engine';
import { keepBudget } from './memory-budget';
import { budgetBytes, type EngineConfig } from './settings';
import { SpillWatch } from './spill-watch';

/** Evaluates whole logs. Files have no late events: everything is taken in first, then evaluated in time order. */
export class LogScan {
  /** After `finish`: the ids that anomalies would have whose cause the log shows to be absent, such as a removed label. */
  readonly undoneIds = new Set<string>();
  private readonly engines = new Map<string, ClusterEngine>();
  private readonly sourcesOf = remembered<ClusterEngine, Sources>(() => new Sources());
  private readonly reports: ClusterReport[] = [];
  private readonly spillWatch: SpillWatch;

  /** Without a store, waiting events stay in memory whatever the budget. */
  constructor(
    private readonly config: EngineConfig,
    private readonly store?: SpillStore,
    private readonly onHour?: HourListener,
  ) {
    this.spillWatch = new SpillWatch(config.settings, store);
  }

  add(block: Block): void {
    let engine = this.engines.get(block.cluster);
    if (engine === undefined)
      this.engines.set(
        block.cluster,
        (engine = new ClusterEngine(block.cluster, this.config, undefined, { isWholeLog: true })),
      );
    engine.add(block);
    this.sourcesOf(engine).add(block);
    this.spillWatch.afterAdding(block, this.engines);
  }

  /** Evaluates a cluster that will get no more blocks, which frees its events. */
  finishCluster(name: string): void {
    const engine = this.engines.get(name)!;
    this.engines.delete(name);
    this.reports.push(this.evaluate(engine));
  }

  /** Ends the scan. Reports are in the order of their clusters' names. */
  finish(): ClusterReport[] {
    for (const name of this.engines.keys()) this.finishCluster(name);
    return this.reports.sort((a, b) => (a.cluster.name < b.cluster.name ? -1 : 1));
  }

  private evaluate(engine: ClusterEngine): ClusterReport {
    const { settings } = this.config;
    for (const gap of this.sourcesOf(engine).gaps()) engine.noteGap(gap);
    const afterMinute = () => {
      for (const record of engine.hours.takeFinished()) this.onHour?.(engine.name, record);
      if (engine.bytes <= budgetBytes(settings)) return;
      // What still waits goes to disk before any window loses detail.
      if (this.store) engine.spill(this.store);
      keepBudget([engine], settings, { sealEarly: false });
    };
    engine.sealThrough(engine.closedMinute, afterMinute);
    engine.sealTail(afterMinute);
    if (this.onHour && engine.hours.unfinished) this.onHour(engine.name, engine.hours.unfinished);
    const { cluster, anomalies } = engine.report({ tail: false });
    for (const id of engine.undoneIds) this.undoneIds.add(id);
    const byId = new Map([...engine.takeRetired(), ...anomalies].map((anomaly) => [anomaly.id, anomaly]));
    return { cluster, anomalies: [...byId.values()].sort((a, b) => (a.id < b.id ? -1 : 1)) };
  }
}

/** For a cluster that was named, and has sent nothing. */
export function emptyReport(cluster: string, config: EngineConfig): ClusterReport {
  return new ClusterEngine(cluster, config).report({ tail: false });
}
