import type { ClusterSummary } from '@loopwatch/core';

/** A cluster less far behind the wall clock than this is live. */
const LIVE_MS = 10 * 60_000;
/** A lag that has shrunk by this much, this recently, is a backlog being read and not jitter. */
const GAIN_MS = 2 * 60_000;
const RECENT_MS = 10 * 60_000;

interface Progress {
  clock: number;
  movedAt: number;
  /** The highest lag since the last gain. */
  lag: number;
  gainedAt: number;
}

/**
 * Tells which clusters are being read from a backlog. What is open there may already be over, further on in
 * the log. A cluster that stays hours behind, or whose log has ended, is not among them.
 */
export class Backlog {
  private progress = new Map<string, Progress>();

  constructor(private readonly stillMs: number) {}

  catchingUp(clusters: readonly ClusterSummary[], now: number): Set<string> {
    const behind = new Set<string>();
    const known = this.progress;
    this.progress = new Map();
    for (const { name, lastSeen } of clusters) {
      if (lastSeen === null) continue;
      const clock = Date.parse(lastSeen);
      const lag = now - clock;
      const progress = known.get(name) ?? { clock, movedAt: now, lag, gainedAt: now };
      if (clock !== progress.clock) Object.assign(progress, { clock, movedAt: now });
      if (lag < progress.lag - GAIN_MS) Object.assign(progress, { lag, gainedAt: now });
      progress.lag = Math.max(progress.lag, lag);
      this.progress.set(name, progress);
      if (lag > LIVE_MS && now - progress.movedAt < this.stillMs && now - progress.gainedAt < RECENT_MS) {
        behind.add(name);
      }
    }
    return behind;
  }
}
