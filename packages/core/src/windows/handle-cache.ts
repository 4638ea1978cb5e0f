import type { History } from './history';

/** Enough for a dozen or two clusters that take turns. The rest of a larger fleet make their handles anew. */
const MOST_IDLE_BYTES = 8 * 2 ** 20;

/** The clusters that keep their handles between evaluations, the longest idle first, with the bytes that they keep. */
const keepers = new Map<WeakRef<History>, number>();
const references = new WeakMap<History, WeakRef<History>>();
let keptBytes = 0;
let latest: WeakRef<History> | undefined;

function forget(reference: WeakRef<History>): void {
  keptBytes -= keepers.get(reference) ?? 0;
  keepers.delete(reference);
}

/**
 * Call after an evaluation. That cluster keeps its handles, and the one before it does if there is room. Were the
 * longest idle to give way, clusters that take turns would each lose theirs just before they were needed.
 */
export function keepHandlesOf(history: History): void {
  const reference = references.get(history) ?? new WeakRef(history);
  references.set(history, reference);
  forget(reference);
  for (const idle of keepers.keys()) {
    if (idle.deref()) break;
    forget(idle);
  }
  if (latest && latest !== reference && keptBytes > MOST_IDLE_BYTES) {
    latest.deref()?.releaseHandles();
    forget(latest);
  }
  keepers.set(reference, history.handles.releasableBytes);
  keptBytes += history.handles.releasableBytes;
  latest = reference;
}
