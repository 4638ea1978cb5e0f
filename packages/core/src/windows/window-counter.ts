import type { Counter } from '../detector/view';
import { MINUTE } from '../time';

/** Where the horizon begins. The counters of a cluster share one, so that it moves for all at once. */
export interface Horizon {
  start: number;
  /** How often requests have been taken back, and `start` with them. */
  rewinds: number;
}

/** A window is the time of its first request, then its count. */
const WINDOW_SIZE = 2;

/** Up to this length an array is copied, since `push` leaves spare room and most series stay small. */
const EXACT_FIT_NUMBERS = 40;

export function appended(numbers: number[], more: number[]): number[] {
  if (numbers.length < EXACT_FIT_NUMBERS) return numbers.length === 0 ? more : numbers.concat(more);
  for (let at = 0; at < more.length; at++) numbers.push(more[at]!);
  return numbers;
}

function startOfMinute(time: number): number {
  return Math.floor(time / MINUTE) * MINUTE;
}

/** One-minute windows in a flat array, oldest first. A minute without requests takes no room. */
export class WindowCounter implements Counter {
  lastSeen = -Infinity;
  protected windows: number[] = [];

  constructor(protected readonly horizon: Horizon) {}

  get isVisible(): boolean {
    return this.lastSeen >= this.horizon.start;
  }

  get storedNumbers(): number {
    return this.windows.length;
  }

  /** Adds requests of one minute, from `time` to `lastTime`. */
  count(time: number, lastTime: number, requests: number): void {
    const { windows } = this;
    const minuteStart = startOfMinute(time);
    if (lastTime > this.lastSeen) this.lastSeen = lastTime;

    let at = windows.length;
    while (at > 0 && windows[at - WINDOW_SIZE]! >= minuteStart + MINUTE) at -= WINDOW_SIZE;
    const latest = at - WINDOW_SIZE;
    if (at > 0 && windows[latest]! >= minuteStart) {
      if (time < windows[latest]!) windows[latest] = time;
      windows[latest + 1]! += requests;
    } else if (at === windows.length) {
      this.windows = appended(windows, [time, requests]);
    } else {
      windows.splice(at, 0, time, requests);
    }
  }

  countSince(time: number): number {
    let total = 0;
    for (let at = this.firstWindowSince(time); at < this.windows.length; at += WINDOW_SIZE) {
      total += this.windows[at + 1]!;
    }
    return total;
  }

  activeMinutesSince(time: number): number {
    return (this.windows.length - this.firstWindowSince(time)) / WINDOW_SIZE;
  }

  eachMinuteSince(time: number, visit: (minute: number, requests: number) => void): void {
    const first = this.firstWindowSince(time);
    for (let at = this.windows.length - WINDOW_SIZE; at >= first; at -= WINDOW_SIZE) {
      visit(Math.floor(this.windows[at]! / MINUTE), this.windows[at + 1]!);
    }
  }

  runStart(pause: number): number {
    const { windows } = this;
    let at = windows.length - WINDOW_SIZE;
    for (; at > 0; at -= WINDOW_SIZE) {
      const earlier = windows[at - WINDOW_SIZE]!;
      const earlierEnd = windows[at - 1] === 1 ? earlier : startOfMinute(earlier) + MINUTE;
      if (earlier < this.horizon.start || windows[at]! - earlierEnd > pause) break;
    }
    return windows[at] ?? this.lastSeen;
  }

  /** Frees what the horizon has left behind. */
  trim(): void {
    const first = this.firstWindowSince(-Infinity);
    if (first > 0) this.windows = this.windows.slice(first);
  }

  /** Returns the function that puts the counter back as it is now. */
  save(): () => void {
    const { lastSeen } = this;
    const windows = this.windows.slice();
    return () => {
      this.lastSeen = lastSeen;
      this.windows = windows;
    };
  }

  private firstWindowSince(time: number): number {
    const from = Math.max(startOfMinute(time), this.horizon.start);
    let low = 0;
    let high = this.windows.length / WINDOW_SIZE;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.windows[middle * WINDOW_SIZE]! < from) low = middle + 1;
      else high = middle;
    }
    return low * WINDOW_SIZE;
  }
}
