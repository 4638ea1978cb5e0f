import type { ClusterEngine } from '@loopwatch/core';
import type { Seal } from '../formats/records';

/** Where in the requests partition one cluster's minutes began, and where they were sealed. */
export class ReplayIndex {
  private readonly firstPositions = new Map<number, number>();

  constructor(public seals: Seal[] = []) {}

  noteBlock(position: number, minutes: Iterable<number>): void {
    for (const minute of minutes)
      if (!this.firstPositions.has(minute)) this.firstPositions.set(minute, position);
  }

  /** `position` is the one after the cluster's last block. */
  noteSeal(position: number, minute: number): void {
    const last = this.seals.at(-1);
    if (last !== undefined && last.minute >= minute) return;
    if (last?.position === position) this.seals.pop();
    this.seals.push({ position, minute });
  }

  /** The minute that was sealed when the block at `position` was first taken. */
  sealedBefore(position: number): number | undefined {
    return this.seals.findLast((seal) => seal.position <= position)?.minute;
  }

  /** Forgets what has left the horizon, and gives the position of the first block that a replay needs. */
  replayFrom(engine: ClusterEngine): number {
    const { replayFromMinute, sealedMinute } = engine;
    const pending = new Set(engine.pendingMinutes);
    this.seals = this.seals.filter(({ minute }) => minute >= replayFromMinute);
    let first = Infinity;
    for (const [minute, position] of this.firstPositions) {
      const isNeeded = minute > sealedMinute ? pending.has(minute) : minute >= replayFromMinute;
      if (isNeeded) first = Math.min(first, position);
      else this.firstPositions.delete(minute);
    }
    return first;
  }
}
