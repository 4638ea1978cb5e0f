import { execFile } from 'node:child_process';
import { BINARY } from '../../servers/worker.mjs';
import { denial, healthy, hotLoop, START } from './events';

export const AUDIT = 'kube-apiserver-audit';

/** A log with two faults that ends about now. */
export function recentEvents(minutes = 15) {
  const shift = Date.now() - START - minutes * 60_000;
  const moved = (time: string) => new Date(Date.parse(time) + shift).toISOString();
  return [...healthy(minutes), ...hotLoop(minutes), ...denial(minutes)]
    .map((one) => ({
      ...one,
      requestReceivedTimestamp: moved(one.requestReceivedTimestamp),
      stageTimestamp: moved(one.stageTimestamp),
    }))
    .sort((a, b) => Date.parse(a.stageTimestamp) - Date.parse(b.stageTimestamp));
}

/** Runs the binary without blocking, since the mocks live in this process. */
export function loopwatchWith(env: object, ...args: string[]) {
  return new Promise<{ status: number; stdout: string; stderr: string }>((resolve) =>
    execFile(
      process.execPath,
      [BINARY, ...args],
      { env: { ...process.env, ...env } },
      (error, stdout, stderr) => resolve({ status: Number(error?.code ?? 0), stdout, stderr }),
    ),
  );
}

/** What a source must have in common with a scan of the same events. */
export const essenceOf = ({ input, clusters, anomalies }) => ({
  input,
  clusters: clusters.map(({ name, requests, gaps }) => [name, requests, gaps]).sort(),
  anomalies: anomalies.map(({ id, detector, requests, state }) => [id, detector, requests, state]).sort(),
});

/** For Pub/Sub: a message that comes again is one more event, and no more requests. */
export const essenceButEvents = (report) => essenceOf({ ...report, input: { ...report.input, events: 0 } });

/** A failure shows the last difference. */
export const expectToReach = (worker, expected, view = essenceOf) =>
  worker.waitForReport("scan's result", (report) => (expect(view(report)).toEqual(view(expected)), true));

/** The events that are on time, and those of a second API server, whose last ten minutes are still to come. */
export function withLateStream(events) {
  const end = Date.parse(events.at(-1).stageTimestamp);
  const late = events.filter(
    (one, index) => index % 2 === 0 && Date.parse(one.stageTimestamp) > end - 600_000,
  );
  return [events.filter((one) => !late.includes(one)), late];
}

/** Shares out the timely events: the first server's, and the second's until its stream stalled. */
export function streamsOf(timely, [firstLate]) {
  const second = timely.filter(
    (one, index) => index % 2 === 0 && one.stageTimestamp < firstLate.stageTimestamp,
  );
  return [timely.filter((one) => !second.includes(one)), second];
}
