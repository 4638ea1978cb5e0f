/** Minutes further apart than this belong to different stretches of log. */
const LONGEST_GAP_MINUTES = 60;
/** A stretch must have this many minutes of events before it is believed. */
const MINUTES_TO_BELIEVE = 3;
/** The clock reads the third newest event, so that the two stages of one misdated request move nothing. */
const EVENTS_TO_BELIEVE = 3;

/** Before any minute that an event can have. */
export const BEFORE_TIME = -(2 ** 31);

/** A cluster's own time. It depends on which events have been seen, and not on their order. */
export class Clock {
  private readonly eventsByMinute = new Map<number, number>();
  private isStale = false;

  constructor(private reading = BEFORE_TIME) {}

  get minute(): number {
    if (this.isStale) this.advance();
    return this.reading;
  }

  note(minute: number, events: number): void {
    this.eventsByMinute.set(minute, (this.eventsByMinute.get(minute) ?? 0) + events);
    this.isStale = true;
  }

  forget(minute: number): void {
    this.eventsByMinute.delete(minute);
  }

  private advance(): void {
    this.isStale = false;
    const newestFirst = [...this.eventsByMinute.keys()].sort((a, b) => b - a);
    let events = 0;
    for (const minute of newestBelievableStretch(newestFirst)) {
      events += this.eventsByMinute.get(minute)!;
      if (events < EVENTS_TO_BELIEVE) continue;
      this.reading = Math.max(this.reading, minute);
      break;
    }
    const passed = newestFirst.filter((minute) => minute < this.reading);
    for (const minute of passed.slice(MINUTES_TO_BELIEVE)) this.forget(minute);
  }
}

function newestBelievableStretch(newestFirst: readonly number[]): number[] {
  let stretch: number[] = [];
  for (const minute of newestFirst) {
    if (stretch.length > 0 && stretch.at(-1)! - minute > LONGEST_GAP_MINUTES) stretch = [];
    if (stretch.push(minute) === MINUTES_TO_BELIEVE) return stretch;
  }
  return [];
}
