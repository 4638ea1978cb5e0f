import type { Request, Series } from '../detector/view';
import type { Outcome } from '../report';
import { unpackAuditId } from '../requests/audit-id';
import { Column, Stage, STAGE_MASK, TEXT_AUDIT_ID } from '../requests/block';
import { outcomeOf } from '../requests/identity';
import type { NamedSeries, SeriesKey } from '../requests/series-key';
import type { ActivityCounter, ObjectWrites } from './groups';
import { appended, type Horizon, WindowCounter } from './window-counter';

const RECENT_REQUESTS = 32;
/** A sample is a request's time, duration, version, result version and digest. */
const SAMPLE_SIZE = 5;
const KEPT = RECENT_REQUESTS * SAMPLE_SIZE;
/** Old samples go in batches, which costs less than one at a time. */
const TRIM_AT = KEPT * 2;

/** A series' windows and its latest requests. */
export class SeriesCounter extends WindowCounter implements Series {
  readonly id: string;
  readonly key: SeriesKey;
  readonly outcome: Outcome;
  latestBytes = 0;
  /** The numbers that the history has accounted for. */
  accountedNumbers = 0;
  private samples: number[] = [];
  // The latest audit id stays packed in four fields, as few are ever read.
  private auditId0 = 0;
  private auditId1 = 0;
  private auditId2 = 0;
  private auditId3 = 0;
  private auditIdIsText = false;

  constructor(
    horizon: Horizon,
    { id, key }: NamedSeries,
    readonly activity: ActivityCounter,
    readonly object: ObjectWrites | null,
  ) {
    super(horizon);
    this.id = id;
    this.key = key;
    this.outcome = outcomeOf(key);
  }

  override get storedNumbers(): number {
    return this.windows.length + this.samples.length;
  }

  get latestAuditId(): string {
    return unpackAuditId([this.auditId0, this.auditId1, this.auditId2, this.auditId3], this.auditIdIsText);
  }

  /** Keeps a request among the recent ones. `count` puts it in a window. */
  sample(rows: Int32Array, row: number, time: number, bytes: number): void {
    const stage = rows[row + Column.stage]!;
    const duration = (stage & STAGE_MASK) === Stage.complete ? rows[row + Column.duration]! : 0;
    const version = rows[row + Column.version]!;
    const resultVersion = rows[row + Column.resultVersion]!;
    const digest = rows[row + Column.digest]!;

    if (this.samples.length > 0 && time < this.samples[this.samples.length - SAMPLE_SIZE]!) {
      this.samples.splice(this.firstSampleAfter(time), 0, time, duration, version, resultVersion, digest);
    } else {
      this.samples = appended(this.samples, [time, duration, version, resultVersion, digest]);
      this.latestBytes = bytes;
      this.auditId0 = rows[row + Column.auditId]!;
      this.auditId1 = rows[row + Column.auditId + 1]!;
      this.auditId2 = rows[row + Column.auditId + 2]!;
      this.auditId3 = rows[row + Column.auditId + 3]!;
      this.auditIdIsText = (stage & TEXT_AUDIT_ID) !== 0;
    }
    if (this.samples.length >= TRIM_AT) this.samples = this.samples.slice(-KEPT);
  }

  setDuration(startTime: number, duration: number): void {
    const at = this.firstSampleAfter(startTime) - SAMPLE_SIZE;
    if (at >= 0 && this.samples[at] === startTime) this.samples[at + 1] = duration;
  }

  hasAtLeast(requests: number): boolean {
    const at = this.samples.length - requests * SAMPLE_SIZE;
    return requests <= RECENT_REQUESTS && at >= 0 && this.samples[at]! >= this.horizon.start;
  }

  recent(most = RECENT_REQUESTS): Request[] {
    const { samples } = this;
    const requests: Request[] = [];
    for (let at = this.firstRecentSample(most); at < samples.length; at += SAMPLE_SIZE) {
      requests.push({
        series: this,
        time: samples[at]!,
        duration: samples[at + 1]!,
        version: samples[at + 2]!,
        resultVersion: samples[at + 3]!,
        digest: samples[at + 4]!,
      });
    }
    return requests;
  }

  recentTimes(): number[] {
    const times: number[] = [];
    for (let at = this.firstRecentSample(RECENT_REQUESTS); at < this.samples.length; at += SAMPLE_SIZE) {
      times.push(this.samples[at]!);
    }
    return times;
  }

  override save(): () => void {
    const restoreWindows = super.save();
    const { latestBytes, auditId0, auditId1, auditId2, auditId3, auditIdIsText } = this;
    const samples = this.samples.slice();
    return () => {
      restoreWindows();
      this.accountedNumbers = this.windows.length + samples.length;
      Object.assign(this, { samples, latestBytes, auditId0, auditId1, auditId2, auditId3, auditIdIsText });
    };
  }

  private firstRecentSample(most: number): number {
    let at = Math.max(0, this.samples.length - Math.min(most, RECENT_REQUESTS) * SAMPLE_SIZE);
    while (at < this.samples.length && this.samples[at]! < this.horizon.start) at += SAMPLE_SIZE;
    return at;
  }

  private firstSampleAfter(time: number): number {
    let at = this.samples.length;
    while (at > 0 && this.samples[at - SAMPLE_SIZE]! > time) at -= SAMPLE_SIZE;
    return at;
  }
}
