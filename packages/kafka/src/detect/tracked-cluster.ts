import { gunzipSync, gzipSync } from 'node:zlib';
import {
  CHECKPOINT_VERSION,
  ClusterEngine,
  type EngineCheckpoint,
  type EngineConfig,
  type HourRecord,
  ROW_WORDS,
  Sources,
} from '@loopwatch/core';
import type { SourcedBlock } from '../formats/block';
import { NewerFormat } from '../formats/format';
import { type Checkpoint, type RequestsLog } from '../formats/records';
import { ReplayIndex } from './replay-index';
import { SealSchedule } from './seal-schedule';
import { SourcePositions } from './source-positions';
import { SendingRhythm } from './tail-judging';

function engineStateOf({ cluster, engine }: Checkpoint): EngineCheckpoint {
  const state = JSON.parse(gunzipSync(engine).toString()) as EngineCheckpoint;
  if (state.version > CHECKPOINT_VERSION) throw new NewerFormat(`The checkpoint of ${cluster}`);
  return state;
}

/** A cluster in memory: its engine, and what it takes to seal it on time and to bring it back. */
export class TrackedCluster {
  engine: ClusterEngine;
  readonly schedule: SealSchedule;
  readonly rhythm = new SendingRhythm();
  heardAt: number;
  /** The offset after its last block. */
  end: number;
  /** Set until the windows are full again. A replay drops redelivered events afresh, as the first reading did. */
  replay: { readonly from: number; readonly hadTail: boolean; readonly taken: SourcePositions } | undefined;

  /** Whether the topics hold its latest report, with the tail. */
  isSettled = false;
  hasNewSeal = false;
  reportedAt = 0;
  /** When a report first knew more than the hours topic. */
  hourUnwrittenSince: number | undefined;
  /** The engine's closed minute when its tail was last judged. */
  tailJudgedAt = -Infinity;
  /** The offset from which its blocks are in no checkpoint; undefined if the checkpoint says it all. */
  uncheckpointedFrom: number | undefined;
  checkpointedAt: number;

  private readonly taken: SourcePositions;
  private readonly index = new ReplayIndex();
  private readonly streams = new Sources();
  /** Those of engines that a rewind has replaced. */
  private readonly finishedHours: HourRecord[] = [];

  constructor(
    readonly name: string,
    private readonly config: EngineConfig,
    now: number,
    checkpoint?: Checkpoint,
  ) {
    this.engine = new ClusterEngine(name, config, checkpoint && engineStateOf(checkpoint));
    this.schedule = new SealSchedule(checkpoint);
    this.taken = new SourcePositions(checkpoint?.sources);
    this.rhythm.note(this.schedule.arrival);
    this.heardAt = checkpoint?.heardAt ?? 0;
    this.end = checkpoint?.replayTo ?? 0;
    // A new cluster's first checkpoint is due at once: it tells live answers where the cluster's blocks begin.
    this.checkpointedAt = checkpoint ? now : 0;
    this.replay = checkpoint && {
      from: checkpoint.replayFrom,
      hadTail: checkpoint.hasTail,
      taken: new SourcePositions(),
    };
  }

  /** The audit topics that it has come from. */
  get topics(): readonly string[] {
    return this.taken.topics;
  }

  /** Takes a block that no checkpoint includes. Returns how many of its events were new. */
  add(stored: SourcedBlock, offset: number, sentAt: number): number {
    const block = this.taken.admit(stored);
    if (block.rows.length === 0) return 0;
    this.engine.add(block, sentAt);
    this.index.noteBlock(offset, block);
    this.noteStreams(stored);
    this.schedule.note(stored.arrival, this.engine.closedMinute);
    this.rhythm.note(stored.arrival);
    this.heardAt = Math.max(this.heardAt, sentAt);
    this.end = offset + 1;
    this.changed(offset);
    return block.rows.length / ROW_WORDS;
  }

  /** Goes back to before the minutes for which events have come late. A replay must follow. */
  rewind(offset: number): void {
    this.streams.reviseGapsOf(this.engine);
    const from = Math.min(this.index.replayFrom(this.engine), this.end);
    this.finishedHours.push(...this.engine.hours.takeFinished());
    this.engine = new ClusterEngine(this.name, this.config, this.engine.rewound());
    this.replay = { from, hadTail: true, taken: new SourcePositions() };
    this.sealed(offset);
  }

  refill(stored: SourcedBlock, offset: number): void {
    const block = this.replay!.taken.admit(stored);
    this.engine.replay(block);
    this.index.noteBlock(offset, block);
    this.noteStreams(stored);
  }

  finishReplay(): void {
    this.streams.finishReplay(this.engine);
    this.replay = undefined;
  }

  *sealDue(watermark: number, offset: number): Generator<void> {
    if (this.streams.reviseGapsOf(this.engine)) this.changed(offset);
    const due = this.schedule.due(watermark);
    if (due === undefined) return;
    const last = this.engine.close(due);
    for (const minute of this.engine.pendingMinutes.filter((pending) => pending <= last)) {
      this.engine.sealThrough(minute);
      this.sealed(offset);
      yield;
    }
  }

  takeFinishedHours(): HourRecord[] {
    return [...this.finishedHours.splice(0), ...this.engine.hours.takeFinished()];
  }

  /** To be called after anything has sealed minutes of the engine. */
  sealed(offset: number): void {
    this.hasNewSeal = true;
    this.changed(offset);
  }

  changed(offset: number): void {
    this.isSettled = false;
    this.uncheckpointedFrom ??= offset;
  }

  checkpoint(revision: number, log: RequestsLog, now: number): Checkpoint {
    this.uncheckpointedFrom = undefined;
    this.checkpointedAt = now;
    return {
      revision,
      cluster: this.name,
      log,
      replayFrom: Math.min(this.index.replayFrom(this.engine), this.end),
      replayTo: this.end,
      sources: this.taken.stored,
      ...this.schedule.stored,
      seals: [],
      onTimeArrival: 0,
      heardAt: this.heardAt,
      isSettled: this.isSettled,
      hasTail: this.engine.pendingMinutes.length > 0,
      engine: gzipSync(JSON.stringify(this.engine.checkpoint())),
    };
  }

  private noteStreams({ streams = [] }: SourcedBlock): void {
    for (const [name, minutes] of streams) for (const minute of minutes) this.streams.note(name, minute);
  }
}
