import type { Series } from '../detector/view';
import type { Anomaly, Spending } from '../report';
import { HOUR, isoTime, MINUTE, minuteOf } from '../time';
import { HourCounts, Room } from './hour-counts';
import { hourOf, type HourRecord, type HourTraffic, KEPT_HOURS } from './hour-record';
import { addSpending, type OwnerOf } from './spending';

/** The recorder's part of a checkpoint. Finished hours are not in it. */
export interface StoredHours {
  readonly open: HourRecord;
  /** Of the finished hours. */
  readonly spending: readonly Spending[];
}

/** For an earlier state that a replay will not bring these late requests to. */
export function withTraffic(
  stored: StoredHours | undefined,
  traffic: readonly HourTraffic[],
): StoredHours | undefined {
  return stored && { ...stored, open: { ...stored.open, traffic: [...stored.open.traffic, ...traffic] } };
}

/** For a clock that is set back: the sums stay, and the next minute opens its own hour. */
export function withoutOpenHour(stored: StoredHours | undefined, now: number): StoredHours | undefined {
  return stored && { ...stored, open: { hour: hourOf(now), traffic: [], isFolded: false, anomalies: [] } };
}

/** Adds up a cluster's requests by the hour. The hour whose minutes are being sealed is open, and earlier ones finished. */
export class HourRecorder {
  private room = new Room();
  private open: HourCounts | undefined;
  /** What has been counted for other hours while this one is open. */
  private others = new Map<number, HourCounts>();
  private spent: readonly Spending[] = [];
  private readonly finished: HourRecord[] = [];
  /** Both are dropped as soon as anything more is counted. */
  private listed: HourRecord | undefined;
  private withTail: HourRecord | undefined;

  /** `owners` is asked again each time, so that a new config takes effect. */
  constructor(
    private readonly owners: () => OwnerOf,
    stored?: StoredHours,
  ) {
    if (stored === undefined) return;
    const { hour, traffic, isFolded } = stored.open;
    this.spent = stored.spending;
    this.room.isFolded = isFolded;
    this.open = new HourCounts(hour, this.room);
    this.addTraffic(traffic);
  }

  get bytes(): number {
    return this.room.bytes;
  }

  get stored(): StoredHours | undefined {
    const open = this.list();
    return open && { open, spending: this.spent };
  }

  /** By owner, since hours were first counted. */
  get spending(): readonly Spending[] {
    const open = this.list();
    return open ? addSpending(this.spent, open.traffic, this.owners()) : this.spent;
  }

  /** The open hour, with the unsealed minutes if the latest trial had all of them. */
  get unfinished(): HourRecord | undefined {
    return this.withTail ?? this.list();
  }

  /** The hours that have finished since the last call. They must be stored before the next checkpoint is. */
  takeFinished(): HourRecord[] {
    return this.finished.splice(0);
  }

  /** Call before a minute's requests are added. `anomalies` is asked only when an hour ends. */
  beginMinute(minute: number, anomalies: () => readonly Anomaly[]): void {
    const hour = hourOf(minute * MINUTE);
    if (this.open && hour <= this.open.hour) return;
    const record = this.list();
    if (record) {
      const start = isoTime(record.hour * HOUR);
      const hasResolved = ({ episodes = [] }: Anomaly) =>
        episodes.some((one) => (one.resolvedAt ?? '') >= start);
      this.finished.push({ ...record, anomalies: anomalies().filter(hasResolved) });
      this.spent = this.spending;
    }
    this.room = new Room();
    this.open = new HourCounts(hour, this.room);
    this.others = new Map();
    this.listed = this.withTail = undefined;
  }

  addTraffic(traffic: readonly HourTraffic[]): void {
    for (const one of traffic) this.countsAt(one.from)?.addTraffic(one);
  }

  /** Requests that have been added, at about `time`, are part of a fault. */
  readonly addFaults = (series: Series, time: number, requests: number): void => {
    this.countsAt(time)
      ?.within(minuteOf(time), 0, 0)
      .addFaults(series.call, series.call.resource === '' ? series.key.name : series.namespace, requests);
  };

  /** An empty recorder at the same hour, for late requests. */
  apart(): HourRecorder {
    const apart = new HourRecorder(this.owners);
    if (this.open) apart.open = new HourCounts(this.open.hour, apart.room);
    return apart;
  }

  /** A copy for the unsealed minutes. Hand it back to `endTrial`. */
  beginTrial(): HourRecorder {
    const trial = new HourRecorder(this.owners);
    trial.spent = this.spent;
    trial.room.isFolded = this.room.isFolded;
    trial.open = this.open?.copy(trial.room);
    for (const [hour, counts] of this.others) trial.others.set(hour, counts.copy(trial.room));
    return trial;
  }

  endTrial(trial: HourRecorder): void {
    const records = [...trial.finished, trial.list() ?? []].flat();
    this.withTail = records[0] && {
      hour: records[0].hour,
      traffic: records.flatMap(({ traffic }) => traffic),
      isFolded: records.some(({ isFolded }) => isFolded),
      anomalies: [],
    };
  }

  /** Where to count requests of this time; undefined if that hour is no longer kept. */
  countsAt(time: number): HourCounts | undefined {
    const { open, others } = this;
    const hour = hourOf(time);
    this.listed = this.withTail = undefined;
    if (hour === open?.hour) return open;
    if (open === undefined || hour < open.hour - KEPT_HOURS) return undefined;
    if (!others.has(hour)) others.set(hour, new HourCounts(hour, this.room));
    return others.get(hour);
  }

  private list(): HourRecord | undefined {
    const { open } = this;
    if (open === undefined) return undefined;
    return (this.listed ??= {
      hour: open.hour,
      traffic: [open, ...this.others.values()]
        .filter(({ isEmpty }) => !isEmpty)
        .sort((a, b) => a.hour - b.hour)
        .map((counts) => counts.traffic(open)),
      isFolded: this.room.isFolded,
      anomalies: [],
    });
  }
}
