import { on } from 'node:events';
import { Worker } from 'node:worker_threads';
import { builtFile } from '../built';
import type { ScannerOptions } from '../scanner/scanner';
import type { Range, RangeScan } from './ranges';

/** Ranges that a thread may scan ahead of the main thread. */
const AHEAD = 8;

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
    let asked = 0;
    for (let index = 0; index < ranges.length; index++) {
      for (const last = Math.min(ranges.length, index + AHEAD * threads.length); asked < last; asked++) {
        threads[asked % threads.length]!.worker.postMessage(ranges[asked]);
      }
      const thread = index % threads.length;
      const { value } = (await threads[thread]!.answers.next()) as { value: [RangeScan] };
      yield [value[0], thread];
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.threads.map(({ worker }) => worker.terminate()));
  }
}
