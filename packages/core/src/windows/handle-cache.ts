import type { History } from './history';

/** Enough for a dozen or two clusters that take turns. A larger fleet makes its handles anew in each minute. */
const MOST_IDLE_BYTES = 8 * 2 ** 20;

/** The clusters that keep their handles between evaluations, the longest idle first, with the bytes that they keep. */
const keepers = new Map<WeakRef<History>, number>();
const references = new WeakMap<History, WeakRef<History>>();
let keptBytes = 0;

/** Call after an evaluation. That cluster keeps its handles, and the longest idle ones give theirs up. */
export function keepHandlesOf(history: History): void {
  const reference = references.get(history) ?? new WeakRef(history);
  references.set(history, reference);
  keptBytes -= keepers.get(reference) ?? 0;
  keepers.delete(reference);
  for (const [idle, bytes] of keepers) {
    if (keptBytes <= MOST_IDLE_BYTES) break;
    idle.deref()?.releaseHandles();
    keepers.delete(idle);
    keptBytes -= bytes;
  }
  keepers.set(reference, history.handles.releasableBytes);
  keptBytes += history.handles.releasableBytes;
}
