import type { ApiObject, Request, Series } from '@loopwatch/core/plugin-api';
import { tookEffect } from './calls';
import { gather } from './lists';

/** The latest requests of several series as one sequence, oldest first. */
function sequenceOf(series: readonly Series[]): Request[] {
  if (series.length === 1) return series[0]!.recent();
  return gather(series, (one) => one.recent()).sort(
    (a, b) => a.time - b.time || (a.series.id < b.series.id ? -1 : 1),
  );
}

export type Effect = 'nothing' | 'change' | 'unknown';

export interface Write extends Request {
  readonly effect: Effect;
}

/**
 * A response that has the version which the object already had proves that a write changed nothing.
 * So does a later update that submits the same version and succeeds, which needs no bodies.
 */
function effectOf(write: Request, previous: Request | undefined, nextUpdate: Request | undefined): Effect {
  if (write.resultVersion !== 0) {
    const before = write.version || previous?.resultVersion;
    if (before) return before === write.resultVersion ? 'nothing' : 'change';
  }
  if (write.version === 0 || nextUpdate === undefined) return 'unknown';
  return nextUpdate.version === write.version ? 'nothing' : 'change';
}

/** Everyone's latest accepted writes of an object, oldest first, each with what it did. */
export function writesOf(object: ApiObject): Write[] {
  const sequence = sequenceOf(object.writes.filter(tookEffect));
  const writes = new Array<Write>(sequence.length);
  let nextUpdate: Request | undefined;
  for (let index = sequence.length - 1; index >= 0; index--) {
    const write = sequence[index]!;
    const { series, time, duration, version, resultVersion, digest } = write;
    const effect = effectOf(write, sequence[index - 1], nextUpdate);
    writes[index] = { series, time, duration, version, resultVersion, digest, effect };
    // A write with no version may have been the one that changed the object.
    nextUpdate = version === 0 ? undefined : write;
  }
  return writes;
}

/** The share of the logged bodies that were sent before, times aside; undefined if too few were logged. */
export function repeatedBodyShare(writes: readonly Request[]): number | undefined {
  const digests = writes.map(({ digest }) => digest).filter((digest) => digest !== 0);
  if (digests.length < 3) return undefined;
  return (digests.length - new Set(digests).size) / (digests.length - 1);
}
