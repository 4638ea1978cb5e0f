import type { Marker } from '../formats/records';

/** How far every audit partition has been read, from the markers in one requests partition. */
export class SourceClocks {
  private listedAt = -Infinity;
  private sources: readonly string[] = [];
  private readonly times = new Map<string, number>();

  /** A stale owner's marker is still true, only old, so the maxima are kept. */
  note({ listedAt, sources, clocks }: Marker): void {
    if (listedAt >= this.listedAt) {
      this.listedAt = listedAt;
      this.sources = sources;
    }
    for (const { source, time } of clocks) {
      const name = sources[source]!;
      this.times.set(name, Math.max(time, this.times.get(name) ?? 0));
    }
  }

  /** Undefined until the first marker. */
  slowest(): { source: string; time: number } | undefined {
    let slowest: { source: string; time: number } | undefined;
    for (const source of this.sources) {
      const time = this.times.get(source) ?? 0;
      if (slowest === undefined || time < slowest.time) slowest = { source, time };
    }
    return slowest;
  }
}
