import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const LARGE_HEAP_BYTES = 96 * 2 ** 20;
const GROWTH_PERCENT = 25;
const CHECK_EVERY_MS = 100;

/**
 * Left alone, V8 lets garbage grow to several times the live heap, and the memory budget would mean little.
 * Collecting sooner costs CPU, so that starts only once the heap is large.
 */
export function keepHeapTight(): void {
  const timer = setInterval(() => {
    if (getHeapStatistics().used_heap_size < LARGE_HEAP_BYTES) return;
    setFlagsFromString(`--heap-growing-percent=${GROWTH_PERCENT}`);
    clearInterval(timer);
  }, CHECK_EVERY_MS).unref();
}
