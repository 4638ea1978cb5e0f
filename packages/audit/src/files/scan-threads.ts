import { on } from 'node:events';
import { Worker } from 'node:worker_threads';
import { builtFile } from '../built';
import type { ScannerOptions } from '../scanner/scanner';
import type { Range, RangeScan } from './ranges';

export const RANGES_PER_TASK = 8;
/** How far a thread may run ahead of the main thread. */
const TASKS_AHEAD = 4;

/** Worker threads that take ranges in turn. */
export class ScanThreads {
  private readonly threads;

  constructor(count: number, options: ScannerOptions) {
    this.threads = Array.from({ length: count }, () => {
      const worker = new Worker(builtFile('scan-worker.js'), { workerData: options, execArgv: [] });
      return { worker, answers: on(worker, 'message') };
    });
  }

  /** Yields in the order of the ranges, each scan with the thread that made it. */
  async *scan(ranges: readonly Range[]): AsyncGenerator<[RangeScan, number]> {
    const { threads } = this;
    const tasks = Math.ceil(ranges.length / RANGES_PER_TASK);
    let asked = 0;
    for (let task = 0; task < tasks; task++) {
      for (const last = Math.min(tasks, task + TASKS_AHEAD * threads.length); asked < last; asked++) {
        const first = asked * RANGES_PER_TASK;
        threads[asked % threads.length]!.worker.postMessage(ranges.slice(first, first + RANGES_PER_TASK));
      }
      const thread = task % threads.length;
      const { value } = (await threads[thread]!.answers.next()) as { value: [RangeScan[]] };
      for (const scan of value[0]) yield [scan, thread];
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.threads.map(({ worker }) => worker.terminate()));
  }
}
