import { type HourRecorder, withTraffic } from '../hours/hour-recorder';
import { migrateCheckpoint } from '../migrations/checkpoint';
import type { MinuteTable } from '../minutes/minute-table';
import type { PendingMinutes, SpillStore } from '../minutes/pending-minutes';
import { Timeline } from '../minutes/timeline';
import type { Anomaly, Approximation, ClusterReport } from '../report';
import { type Block, ROW_WORDS } from '../requests/block';
import { eachMinuteOf } from '../requests/row';
import { minuteOf } from '../time';
import { type KnownGap, withGap } from '../witness/gaps';
import { CHECKPOINT_VERSION, emptyCheckpoint, type EngineCheckpoint } from './checkpoint';
import { Judge } from './judge';
import { rewind } from './rewind';
import { RewindPoints } from './rewind-points';
import type { EngineConfig, EngineSettings } from './settings';
import { markApproximate, type Totals } from './totals';

/**
 * Puts one cluster's events in order for its judge. The caller decides when to seal. Once it `wantsRewind`,
 * the caller replaces it with an engine made from `rewound()`, and replays as after a restart.
 */
export class ClusterEngine {
  private readonly settings: EngineSettings;
  private readonly judge: Judge;
  private readonly pending: PendingMinutes;
  private readonly timeline: Timeline;
  private readonly points: RewindPoints;
  private readonly isWholeLog: boolean;
  private retired: Anomaly[] = [];
  private rewindTo: number | null;

  /** After a checkpoint, call `replay` with the blocks from `replayFromMinute` on, and then `finishReplay`. */
  constructor(
    readonly name: string,
    config: EngineConfig,
    checkpoint: EngineCheckpoint = emptyCheckpoint(),
    /** A whole log is added before any of it is sealed, and its report is about all of its time. */
    { isWholeLog = false } = {},
  ) {
    if (checkpoint.version > CHECKPOINT_VERSION) {
      throw new Error(
        `Checkpoint version ${String(checkpoint.version)} is from a newer loopwatch; upgrade to read it`,
      );
    }
    const stored = migrateCheckpoint(structuredClone(checkpoint));
    this.settings = config.settings;
    this.judge = new Judge(name, config, stored, isWholeLog);
    this.pending = this.judge.memory.pending;
    this.timeline = new Timeline(config.settings, stored.timeline);
    this.points = new RewindPoints(stored.rewindPoints);
    this.isWholeLog = isWholeLog;
    this.rewindTo = stored.rewindTo;
  }

  /** The caller stores the hours that finish. */
  get hours(): HourRecorder {
    return this.judge.hours;
  }

  get sealedMinute(): number {
    return this.judge.sealed;
  }

  /** The newest minute that the cluster's clock allows to be sealed. */
  get closedMinute(): number {
    return Math.max(this.judge.sealed, this.timeline.closedMinute);
  }

  /** For how long closed minutes stay open, because the cluster's events have come late. */
  get holdMinutes(): number {
    return this.timeline.lateness.holdMinutes;
  }

  get wantsRewind(): boolean {
    return this.rewindTo !== null;
  }

  /** The minutes that hold unsealed events, oldest first. */
  get pendingMinutes(): number[] {
    return this.pending.list();
  }

  get pendingEvents(): number {
    return this.pending.eventCount;
  }

  /** A replay needs the events whose `filedMinute` is from this through `sealedMinute`, or is pending. */
  get replayFromMinute(): number {
    return (this.points.oldestMinute ?? this.judge.sealed) - this.settings.horizonMinutes;
  }

  get undoneIds(): string[] {
    return this.judge.evaluation.undoneIds;
  }

  /** An estimate of the memory held. */
  get bytes(): number {
    return this.judge.memory.bytes + this.hours.bytes;
  }

  /** `arrivedAt` is by the wall clock. It only serves to tell that a cluster's clock is in the future. */
  add(block: Block, arrivedAt = Infinity): void {
    const arrival = minuteOf(arrivedAt);
    this.judge.evaluation.causes.notes.add(block.notes);
    this.judge.totals.events += block.rows.length / ROW_WORDS;
    const late = this.file(block, this.judge.sealed, (minute, events) => {
      this.timeline.sizes.receive(minute, events);
      if (minute > this.judge.sealed) this.noteNew(minute, events, arrival);
      return true;
    });
    for (const [minute, table] of late) this.takeLate(minute, table, arrival);
  }

  /** Takes a block that the checkpoint has already counted, to refill the windows and the open minutes. */
  replay(block: Block): void {
    const { sizes, strays } = this.timeline;
    const first = this.judge.sealed - this.settings.horizonMinutes;
    this.judge.evaluation.causes.notes.add(block.notes);
    const repeats = this.file(block, this.judge.folded, (minute, events) => {
      if (minute < this.replayFromMinute || strays.dropped.includes(minute)) return false;
      sizes.receive(minute, events);
      return minute >= first;
    });
    for (const table of repeats.values()) this.judge.countLate(table);
    // Folding as it goes keeps the horizon's events from being in memory all at once.
    this.sealEach(Math.min(sizes.wholeThrough(first), this.replayThrough));
  }

  /** Returns whether the replay brought every event that the engine had taken. */
  finishReplay(): boolean {
    const isWhole = this.timeline.sizes.finishReplay(this.replayFromMinute);
    this.sealEach(this.replayThrough);
    if (!isWhole) this.giveUpRewind();
    this.judge.finishRefill();
    return isWhole;
  }

  rewound(): EngineCheckpoint {
    return rewind(this.checkpoint(), this.rewindTo!);
  }

  /** For when the blocks that a rewind would need are gone. The late events stay counted, but not judged. */
  giveUpRewind(): void {
    this.points.clear();
    // Leaving a clock in the future needs no blocks.
    if (!this.timeline.clock.doubts(this.judge.sealed)) this.rewindTo = null;
  }

  /** Says that the punctual events of the minutes up to `due` have all been added. Returns the last to seal now. */
  close(due = this.closedMinute): number {
    this.timeline.lateness.advanceTo(Math.min(due, this.timeline.closedMinute));
    return this.wantsRewind ? this.judge.sealed : this.timeline.lateness.sealableMinute;
  }

  /** Seals and evaluates the pending minutes up to `lastMinute`, calling `afterEach` between them. */
  sealThrough(lastMinute: number, afterEach?: () => void): void {
    const { strays } = this.timeline;
    this.sealEach(lastMinute, afterEach);
    const overdue = strays.overdue(this.pending.list(), this.judge.sealed, this.settings.horizonMinutes);
    for (const minute of overdue) this.dropStray(minute);
  }

  /** Seals all that waits, for a cluster that has gone quiet. Minutes that its clock has not closed resolve nothing. */
  sealTail(afterEach?: () => void): void {
    for (const minute of this.pending.list()) {
      if (this.timeline.strays.includes(minute)) this.dropStray(minute);
      else this.seal(minute);
      afterEach?.();
    }
    // A quiet cluster must not pin its blocks.
    this.points.clear();
  }

  /** With `tail`, the pending minutes are evaluated provisionally as well. That changes nothing. */
  report({ tail }: { tail: boolean }): ClusterReport {
    const { judge, timeline } = this;
    const waiting = tail ? this.pending.list() : [];
    const strays = waiting.filter((minute) => timeline.strays.includes(minute));
    const believed = waiting.filter((minute) => !strays.includes(minute));
    const { cluster, anomalies } =
      waiting.length === 0 ? judge.describe() : judge.describeAfter(believed, strays, this.closedMinute);
    return { cluster: { ...cluster, ...timeline.lateness.describe(judge.sealed) }, anomalies };
  }

  /** Resolved anomalies that have left the report, after a day or to bound it, since the last call. */
  takeRetired(): Anomaly[] {
    const { retired } = this;
    this.retired = [];
    return retired;
  }

  checkpoint(): EngineCheckpoint {
    return structuredClone({
      ...this.judge.state,
      timeline: this.timeline.stored,
      rewindPoints: this.points.stored,
      rewindTo: this.rewindTo,
      ...this.judge.clientsAndNodes(),
    });
  }

  markApproximate(reason: Approximation): void {
    if (this.judge.totals.approximations.includes(reason)) return;
    this.amend((totals) => markApproximate(totals, reason));
  }

  /** Records that part of the log is known to be missing, as when a file is lost. */
  noteGap(gap: KnownGap): void {
    this.amend((totals) => (totals.gaps = withGap(totals.gaps ?? [], gap)));
  }

  /** For gaps that later events may close. `revise` gives undefined to leave them, and this then gives false. */
  reviseGaps(revise: (known: readonly KnownGap[]) => KnownGap[] | undefined): boolean {
    const gaps = revise(this.judge.totals.gaps ?? []);
    if (gaps) this.amend((totals) => (totals.gaps = gaps));
    return gaps !== undefined;
  }

  spill(store: SpillStore): void {
    this.judge.memory.spill(store);
  }

  /** Frees some of whatever is worth least. Returns false if nothing could be freed. */
  shed({ sealEarly, wantedBytes = 0 }: { sealEarly: boolean; wantedBytes?: number }): boolean {
    const shed = this.judge.memory.shed(wantedBytes, this.judge.folded, sealEarly);
    if (shed === 'names' || shed === 'names-that-matter') this.markApproximate('names-folded');
    if (shed === 'names-that-matter') this.judge.overBudget.note(this.judge.sealed);
    if (shed === 'seal-early') this.sealOldest();
    return shed !== 'nothing-left';
  }

  /** After a rewind, a replay goes on past the checkpoint's last sealed minute. */
  private get replayThrough(): number {
    return this.wantsRewind
      ? this.judge.sealed
      : Math.max(this.judge.sealed, this.timeline.lateness.sealableMinute);
  }

  /** For a fact that a rewind would lose, unless it reopens `minute`. */
  private amend(change: (totals: Totals) => void, minute?: number): void {
    change(this.judge.totals);
    this.points.amend(({ totals }) => change(totals), minute);
  }

  private sealOldest(): void {
    const oldest = this.pending.list()[0]!;
    if (oldest <= this.judge.sealed) return this.seal(oldest);
    this.markApproximate('sealed-early');
    if (this.timeline.strays.includes(oldest)) return this.dropStray(oldest);
    this.judge.overBudget.noteEarlySeal(oldest);
    this.seal(oldest);
    // A rewind would only run short of memory again.
    this.giveUpRewind();
  }

  /** Puts the events that `admit` wants into their minutes. Returns those of `lastFolded` or earlier, by minute. */
  private file(block: Block, lastFolded: number, admit: (minute: number, events: number) => boolean) {
    const late = new Map<number, MinuteTable>();
    eachMinuteOf(block.rows, (minute, start, end) => {
      if (!admit(minute, (end - start) / ROW_WORDS)) return;
      if (minute > lastFolded) return this.pending.add(minute, block, start, end);
      if (!late.has(minute)) late.set(minute, this.pending.newTable());
      late.get(minute)!.add(block, start, end);
    });
    return late;
  }

  private noteNew(minute: number, events: number, arrival: number): void {
    const canBeJudged = minute > this.judge.sealed || this.points.canReopen(minute);
    const wrongFrom = this.timeline.note(minute, events, arrival, canBeJudged);
    if (wrongFrom !== undefined) this.markApproximate('misdated-events');
    const isWorthReopening = canBeJudged && this.timeline.isWithinHorizon(minute);
    const reopen = wrongFrom ?? (isWorthReopening ? minute : Infinity);
    if (reopen <= this.judge.sealed) this.rewindTo = Math.min(this.rewindTo ?? reopen, reopen);
  }

  /** Counts a sealed minute's events at once. If they are judged too, it is after a rewind. */
  private takeLate(minute: number, table: MinuteTable, arrival: number): void {
    // So long after, a resent file is far likelier than news, and the two cannot be told apart.
    if (this.judge.hasForgotten(minute)) return this.markApproximate('too-old-events');
    const hours = this.hours.apart();
    const fold = this.judge.countLate(table, hours);
    if (fold === undefined) return;
    const traffic = hours.unfinished?.traffic ?? [];
    this.hours.addTraffic(traffic);
    this.points.amend((state) => (state.hours = withTraffic(state.hours, traffic)), minute);
    this.amend((totals) => {
      fold.addTo(totals);
      markApproximate(totals, 'late-events');
    }, minute);
    this.judge.overBudget.noteLateEvents(this.judge.sealed);
    this.noteNew(minute, table.end / ROW_WORDS, arrival);
  }

  private sealEach(lastMinute: number, afterEach?: () => void): void {
    for (const minute of this.pending.list()) {
      if (minute > lastMinute) break;
      this.seal(minute);
      afterEach?.();
    }
  }

  private seal(minute: number): void {
    if (minute <= this.judge.sealed) return this.judge.refill(minute);
    if (!this.isWholeLog && this.points.isDueBefore(minute)) {
      this.points.add(this.judge.state);
      this.timeline.sizes.forget((other) => other < this.replayFromMinute);
    }
    const isInTail = minute > this.closedMinute;
    const isDone = (other: number) => other <= minute || this.timeline.strays.includes(other);
    const isLast = this.isWholeLog && isInTail && this.pending.list().every(isDone);
    this.retired.push(...this.judge.seal(minute, isInTail, isLast));
  }

  private dropStray(minute: number): void {
    this.amend(this.judge.countStray(minute));
    this.pending.remove(minute);
    this.timeline.strays.drop(minute);
    this.timeline.sizes.forget((other) => other === minute);
  }
}
