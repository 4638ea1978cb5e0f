import { DAY, MINUTE } from '../time';
import { BEFORE_TIME, type Clock } from './clock';

const STRAY_MINUTES = DAY / MINUTE;
const MOST_REMEMBERED = 100;

/** Minutes over a day ahead of the clock. Their events are misdated: they are counted, and never evaluated. */
export class Strays {
  /** For each that still waits, the sealed minute at which it was noticed. */
  private noticedAt = new Map<number, number>();

  constructor(
    private readonly clock: Clock,
    /** Those that were counted and dropped, which a replay must leave out. */
    public dropped: readonly number[],
  ) {}

  includes(minute: number): boolean {
    return this.clock.minute !== BEFORE_TIME && minute > this.clock.minute + STRAY_MINUTES;
  }

  drop(minute: number): void {
    this.clock.forget(minute);
    this.dropped = [...this.dropped, minute].slice(-MOST_REMEMBERED);
  }

  /** A stray waits for a while, in case it is the start of the log after a long gap. Longer would pin the replay. */
  overdue(pending: readonly number[], sealed: number, waitMinutes: number): number[] {
    const waiting = sealed === BEFORE_TIME ? [] : pending.filter((minute) => this.includes(minute));
    this.noticedAt = new Map(waiting.map((minute) => [minute, this.noticedAt.get(minute) ?? sealed]));
    return waiting.filter((minute) => this.noticedAt.get(minute)! < sealed - waitMinutes);
  }
}
