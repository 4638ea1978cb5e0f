import type { ClusterEngine } from '../engine/cluster-engine';
import { gapsOf } from '../features/cadence';
import { sorted } from '../features/lists';
import type { Block } from '../requests/block';
import { eachMinuteOf } from '../requests/row';
import { MINUTE } from '../time';
import { type KnownGap, withGap } from './gaps';

/** An API server that logged in so many minutes running does not fall silent for so many. */
const BUSY = { minutes: 5, silence: 3 };
/** A cloud starts a new API server up to so long before it stops the old one. */
const HANDOVER_MINUTES = 30;
/** How long a stalled file or stream is watched, even under a shorter horizon. */
const WATCHED_MINUTES = 120;
const SILENT = 'has no events, while other logs go on';

/** The minutes that each file or log stream of one cluster holds. Where they run side by side, each is one API server's. */
export class Sources {
  private readonly minutes = new Map<string, Set<number>>();
  private firstKept = -Infinity;
  private hasNews = false;

  add({ source, rows }: Block): void {
    if (source !== undefined) eachMinuteOf(rows, (minute) => this.note(source, minute));
  }

  note(source: string, minute: number): void {
    const own = this.minutes.get(source) ?? new Set();
    if (own.has(minute)) return;
    this.minutes.set(source, own.add(minute));
    this.hasNews = true;
  }

  /** Ends the engine's replay. A gap is final if the replayed blocks could not show it again. */
  finishReplay(engine: ClusterEngine): void {
    const isWhole = engine.finishReplay();
    this.forgetBefore(isWhole ? engine.replayFromMinute : engine.sealedMinute);
  }

  /** A file or stream that has stalled is a gap, until its events come after all. Returns whether the gaps changed. */
  reviseGapsOf(engine: ClusterEngine, rewinding?: ClusterEngine): boolean {
    if (!this.hasNews) return false;
    this.hasNews = false;
    this.forgetBefore(Math.min(engine.replayFromMinute, engine.sealedMinute - WATCHED_MINUTES));
    rewinding?.reviseGaps((known) => this.revise(known));
    return engine.reviseGaps((known) => this.revise(known));
  }

  private forgetBefore(minute: number): void {
    if (minute <= this.firstKept) return;
    this.firstKept = minute;
    for (const [name, own] of this.minutes) {
      for (const old of own) if (old < minute) own.delete(old);
      if (own.size === 0) this.minutes.delete(name);
    }
  }

  /** The known gaps with those of the sources as they are now, or undefined if that changes nothing. */
  private revise(known: readonly KnownGap[]): KnownGap[] | undefined {
    // A gap is final once the minutes that led up to it are being forgotten.
    const isRecent = ({ from }: KnownGap) => from > (this.firstKept + HANDOVER_MINUTES + 1) * MINUTE;
    const others = known.filter((gap) => !(gap.reason.endsWith(SILENT) && isRecent(gap)));
    const revised = this.gaps().filter(isRecent).reduce(withGap, others);
    return JSON.stringify(revised) === JSON.stringify(known) ? undefined : revised;
  }

  /** Where a busy file pauses or ends while others go on, and no new file takes over as in a rotation or an upgrade. */
  gaps(): KnownGap[] {
    if (this.minutes.size < 2) return [];
    const files = [...this.minutes].map(([name, own]) => ({ name, minutes: sorted([...own]) }));
    const logged = new Set(files.flatMap(({ minutes }) => minutes));
    const starts = new Set(
      files.flatMap(({ minutes }) => minutes.filter((minute, at) => minutes[at - 1] !== minute - 1)),
    );
    const runningAt = (minute: number) =>
      files.filter(({ minutes }) => minutes[0]! <= minute && minute <= minutes.at(-1)!).length;
    const wasReplaced = (last: number) => {
      const before = runningAt(last - HANDOVER_MINUTES);
      return before > 0 && runningAt(last + 1) >= before;
    };
    return files.flatMap(({ name, minutes }) =>
      gapsOf([...minutes, Infinity]).flatMap((step, at) => {
        const last = minutes[at]!;
        const wasBusy = minutes[at + 1 - BUSY.minutes] === last + 1 - BUSY.minutes;
        if (step === 1 || !wasBusy || starts.has(last) || starts.has(last + 1)) return [];
        if (step === Infinity && wasReplaced(last)) return [];
        let to = last + 1;
        while (to < last + step && logged.has(to) && (step < Infinity || !starts.has(to))) to++;
        if (to - last <= BUSY.silence) return [];
        return [{ from: (last + 1) * MINUTE, to: to * MINUTE, reason: `${name} ${SILENT}` }];
      }),
    );
  }
}
