// The API server's time, shared out among the open anomalies.
import type { EngineSettings } from '../engine/settings';
import type { ServerTime } from '../report';
import { DAY, MINUTE, SECOND } from '../time';
import type { AnomalyRecord } from './record';

/** Past this many minutes the sums are halved, so that they follow a fault that changes. */
const LONGEST_SAMPLE = 30;
/** One slow minute is as likely to be etcd's doing as the client's. */
const LEAST_BUSY_MINUTES = 3;

/** Milliseconds, summed over `minutes`. It is stored in checkpoints. */
export interface TimeSample {
  own: number;
  others: number;
  minutes: number;
  /** How many minutes have had a request of the anomaly. */
  busyMinutes: number;
  /** The time since its last request, which counts only if another follows. */
  pause: { others: number; minutes: number };
}

/** A slow loop's first round stands for its whole period. */
function firstSample({ period }: AnomalyRecord, others: number): TimeSample {
  const minutes = Math.max(0, (period ?? 0) / MINUTE - 1);
  return { own: 0, others: 0, minutes: 0, busyMinutes: 0, pause: { others: others * minutes, minutes } };
}

function addBusyMinute(sample: TimeSample, own: number, others: number): void {
  const kept = sample.minutes > LONGEST_SAMPLE ? 0.5 : 1;
  sample.own = kept * sample.own + own;
  sample.others = kept * sample.others + sample.pause.others + others;
  sample.minutes = kept * sample.minutes + sample.pause.minutes + 1;
  sample.busyMinutes++;
  sample.pause = { others: 0, minutes: 0 };
}

/** Says so if this time is enough to make a warning critical. */
function harmOf({ own, others, minutes, busyMinutes }: TimeSample, settings: EngineSettings): string | null {
  const [share, perMinute] = [own / (own + others), own / SECOND / minutes];
  const isHeavy = share > settings.criticalShare && perMinute > settings.criticalServerSecondsPerMinute;
  if (!isHeavy || busyMinutes < LEAST_BUSY_MINUTES) return null;
  return `takes ${Math.round(share * 100)}% of the API server's time (${Math.round(perMinute)} s a minute)`;
}

/** Call once for each minute, after the detectors, with the time that all of its requests took. */
export function measureServerTime(
  records: readonly AnomalyRecord[],
  times: ReadonlyMap<AnomalyRecord, number>,
  total: number,
  settings: EngineSettings,
): void {
  for (const record of records) {
    const own = times.get(record);
    if (own !== undefined) {
      addBusyMinute((record.serverTime ??= firstSample(record, total - own)), own, total - own);
      const harm = record.severity === 'info' ? null : harmOf(record.serverTime, settings);
      if (harm !== null) Object.assign(record, { severity: 'critical', harm });
    } else if (record.serverTime && record.resolvedAt === null) {
      record.serverTime.pause.others += total;
      record.serverTime.pause.minutes++;
    }
  }
}

export function describeServerTime({ own, others, minutes }: TimeSample): ServerTime {
  const secondsPerDay = (own / SECOND) * (DAY / (minutes * MINUTE));
  const share = own / (own + others);
  return { secondsPerDay: Number(secondsPerDay.toPrecision(2)), share: Number(share.toPrecision(2)) };
}
