export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Minutes since the epoch. */
export function minuteOf(time: number): number {
  return Math.floor(time / MINUTE);
}

export function isoTime(time: number): string {
  return new Date(Math.floor(time)).toISOString();
}

/** Rows and windows hold a time as two small integers: a minute, and microseconds into it. */
export const timeOf = (minute: number, micros: number) => minute * MINUTE + micros / 1000;
