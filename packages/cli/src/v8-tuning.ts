import { getHeapStatistics, setFlagsFromString } from 'node:v8';

/** Also the least share that the heap may grow by. */
const STEP_PERCENT = 25;
/** With less room than about this, V8 starts each full collection as soon as the last one ends. */
const LEAST_GROWTH_BYTES = 96 * 2 ** 20;
const CHECK_EVERY_MS = 500;

/**
 * Left alone, V8 lets garbage grow to several times the live heap, and the memory budget would mean little.
 * Collecting sooner costs CPU, so the share that it may grow by falls only as the heap gets large.
 */
export function keepHeapTight(): void {
  let percent = Infinity;
  setInterval(() => {
    const wanted = (100 * LEAST_GROWTH_BYTES) / getHeapStatistics().used_heap_size;
    const next = Math.ceil(wanted / STEP_PERCENT) * STEP_PERCENT;
    if (next < percent) setFlagsFromString(`--heap-growing-percent=${(percent = next)}`);
  }, CHECK_EVERY_MS).unref();
}

/**
 * The detectors are hundreds of small functions, and V8 would compile each again inside every caller. That takes
 * more CPU than it saves: with this limit, in place of 920, a scan on Node 20 costs up to a fifth less.
 */
export function inlineLess(): void {
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=200');
}

/**
 * Once the records of one fetch have outlived a quick collection, V8 would make all later ones among the old objects.
 * There they hold on to their fetch's bytes until a full collection.
 */
export function keepNewObjectsYoung(): void {
  setFlagsFromString('--no-allocation-site-pretenuring');
}
