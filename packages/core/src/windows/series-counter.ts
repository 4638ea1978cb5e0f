import type { Request, Series } from '../detector/view';
import type { Outcome } from '../report';
import { unpackAuditId } from '../requests/audit-id';
import { Column, Stage, STAGE_MASK, TEXT_AUDIT_ID } from '../requests/block';
import { outcomeOf } from '../requests/identity';
import type { NamedSeries, SeriesKey } from '../requests/series-key';
import type { ActivityCounter } from './groups';
import type { ObjectWrites } from './objects';
import { appended, type Horizon, WindowCounter } from './window-counter';

const RECENT_REQUESTS = 32;
/** A sample is a request's time and duration. A write's goes on with its version, result version and digest. */
const SampleSize = { read: 2, write: 5 };
/** Old samples go in batches, which costs less than one at a time. */
const MOST_SAMPLES = RECENT_REQUESTS * 2;

/** A series' windows and its latest requests. */
export class SeriesCounter extends WindowCounter implements Series {
  readonly id: string;
  readonly key: SeriesKey;
  readonly outcome: Outcome;
  latestBytes = 0;
  /** The numbers that the history has accounted for. */
  accountedNumbers = 0;
  private samples: number[] = [];
  private knownObject: ObjectWrites | null | undefined;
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
  ) {
    super(horizon);
    this.id = id;
    this.key = key;
    this.outcome = outcomeOf(key);
  }

  /** Looked up on demand, since nobody asks about most objects that are only read. */
  get object(): ObjectWrites | null {
    if (this.knownObject === undefined) this.knownObject = this.activity.objects.acquire(this.key);
    return this.knownObject;
  }

  override get storedNumbers(): number {
    return this.windows.length + this.samples.length;
  }

  get latestAuditId(): string {
    return unpackAuditId([this.auditId0, this.auditId1, this.auditId2, this.auditId3], this.auditIdIsText);
  }

  private get sampleSize(): number {
    return this.activity.isWrite ? SampleSize.write : SampleSize.read;
  }

  releaseObject(): void {
    if (this.knownObject) this.activity.objects.release(this.knownObject);
  }

  /** Keeps a request among the recent ones. `count` puts it in a window. */
  sample(rows: Int32Array, row: number, time: number, bytes: number): void {
    const stage = rows[row + Column.stage]!;
    const duration = (stage & STAGE_MASK) === Stage.complete ? rows[row + Column.duration]! : 0;
    const { sampleSize } = this;
    const sample = this.activity.isWrite
      ? [
          time,
          duration,
          rows[row + Column.version]!,
          rows[row + Column.resultVersion]!,
          rows[row + Column.digest]!,
        ]
      : [time, duration];

    if (this.samples.length > 0 && time < this.samples[this.samples.length - sampleSize]!) {
      this.samples.splice(this.firstSampleAfter(time), 0, ...sample);
    } else {
      this.samples = appended(this.samples, sample);
      this.latestBytes = bytes;
      this.auditId0 = rows[row + Column.auditId]!;
      this.auditId1 = rows[row + Column.auditId + 1]!;
      this.auditId2 = rows[row + Column.auditId + 2]!;
      this.auditId3 = rows[row + Column.auditId + 3]!;
      this.auditIdIsText = (stage & TEXT_AUDIT_ID) !== 0;
    }
    if (this.samples.length >= MOST_SAMPLES * sampleSize)
      this.samples = this.samples.slice(-RECENT_REQUESTS * sampleSize);
  }

  setDuration(startTime: number, duration: number): void {
    const at = this.firstSampleAfter(startTime) - this.sampleSize;
    if (at >= 0 && this.samples[at] === startTime) this.samples[at + 1] = duration;
  }

  hasAtLeast(requests: number): boolean {
    const at = this.samples.length - requests * this.sampleSize;
    return requests <= RECENT_REQUESTS && at >= 0 && this.samples[at]! >= this.horizon.start;
  }

  recent(most = RECENT_REQUESTS): Request[] {
    const { samples } = this;
    const { isWrite } = this.activity;
    const requests: Request[] = [];
    for (let at = this.firstRecentSample(most); at < samples.length; at += this.sampleSize) {
      requests.push({
        series: this,
        time: samples[at]!,
        duration: samples[at + 1]!,
        version: isWrite ? samples[at + 2]! : 0,
        resultVersion: isWrite ? samples[at + 3]! : 0,
        digest: isWrite ? samples[at + 4]! : 0,
      });
    }
    return requests;
  }

  recentTimes(): number[] {
    const times: number[] = [];
    for (let at = this.firstRecentSample(RECENT_REQUESTS); at < this.samples.length; at += this.sampleSize) {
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
    let at = Math.max(0, this.samples.length - Math.min(most, RECENT_REQUESTS) * this.sampleSize);
    while (at < this.samples.length && this.samples[at]! < this.horizon.start) at += this.sampleSize;
    return at;
  }

  private firstSampleAfter(time: number): number {
    let at = this.samples.length;
    while (at > 0 && this.samples[at - this.sampleSize]! > time) at -= this.sampleSize;
    return at;
  }
}
