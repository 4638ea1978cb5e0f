const RFC_3339 = /^((?:19[7-9]\d|2\d{3})-\d\d-\d\d)[T ](\d\d:\d\d):([0-5]\d)(?:\.(\d+))?(Z|[+-]\d\d:?\d\d)$/;
const MAX_INT32 = 2 ** 31 - 1;

export interface Instant {
  /** Since the epoch. */
  readonly minute: number;
  /** Into that minute. */
  readonly micros: number;
}

export function parseInstant(text: string): Instant | undefined {
  const [, date, time, seconds, fraction = '', zone] = RFC_3339.exec(text) ?? [];
  const minute = Date.parse(`${date}T${time}${zone}`) / 60_000;
  if (!(minute >= 0)) return undefined;
  return { minute, micros: Number(seconds + fraction.slice(0, 6).padEnd(6, '0')) };
}

export function millisBetween(from: Instant, to: Instant): number {
  const millis = (to.minute - from.minute) * 60_000 + Math.floor((to.micros - from.micros) / 1000);
  return Math.min(Math.max(millis, 0), MAX_INT32);
}
