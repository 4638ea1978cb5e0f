// Two API servers log to their own streams. Only one operator uses the second.
import { engineSettings, LogScan, MINUTE, SECOND, testBlock } from '@loopwatch/core';
import { engine } from '../../kafka/test/simulation/workers';
import { LiveClusters } from '../src/embedded/live-clusters';

const START = Date.UTC(2026, 2, 2, 10);
const config = { ...engine, settings: engineSettings.parse({}) };
const minutes = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);

/** A block for each minute, in which a client renews its lease every 10 s. */
function stream(source, client, from, to) {
  const lease = { group: 'coordination.k8s.io', resource: 'leases', namespace: 'apps', name: client };
  const call = { user: `system:serviceaccount:apps:${client}`, verb: 'update', ...lease };
  return minutes(from, to).map((minute) => {
    const times = minutes(0, 6).map((beat) => START + minute * MINUTE + beat * 10 * SECOND);
    const events = times.map((time) => ({ ...call, time, version: time, auditId: `${source}${time}` }));
    return { minute, ...testBlock('prod', events), source };
  });
}

const essence = ({ cluster, anomalies }) => ({
  gaps: cluster.gaps.map(({ from, to, reason }) => [
    reason.split(' ')[0],
    ...[from, to].map((time) => (Date.parse(time) - START) / MINUTE),
  ]),
  found: anomalies.map(({ detector }) => detector),
});

function scanOf(blocks) {
  const scan = new LogScan(config);
  for (const block of blocks) scan.add(block);
  return essence(scan.finish()[0]);
}

/** Gives the report after each block. */
function deliver(blocks, clusters = new LiveClusters(config)) {
  return blocks
    .toSorted((a, b) => a.minute - b.minute)
    .map((block) => {
      clusters.add(block, new Date().toISOString());
      clusters.seal();
      jest.runAllTimers();
      return essence(clusters.members()[0]);
    });
}

beforeAll(() => jest.useFakeTimers({ doNotFake: ['performance', 'Date'] }));

test('a stream that stalls is a gap and no stop, and the gap closes when its events come', () => {
  const clusters = new LiveClusters(config);
  const timely = [...stream('a', 'other', 0, 30), ...stream('b', 'operator', 0, 20)];
  const stalled = deliver(timely, clusters);
  expect(stalled.flatMap(({ found }) => found)).toEqual([]);
  expect([stalled.at(-1), scanOf(timely)]).toEqual(Array(2).fill({ gaps: [['b', 20, 30]], found: [] }));
  expect(deliver(stream('b', 'operator', 20, 30), clusters).at(-1)).toEqual({ gaps: [], found: [] });
});

test('a client that stops while its stream goes on is still found', () => {
  const blocks = [
    ...stream('a', 'other', 0, 30),
    ...stream('b', 'operator', 0, 20),
    ...stream('b', 'third', 0, 30),
  ];
  expect(deliver(blocks).at(-1)).toEqual({ gaps: [], found: ['stopped'] });
});

test('a hole stays in the report after its minutes are forgotten', () => {
  const blocks = [
    ...stream('a', 'other', 0, 240),
    ...stream('b', 'operator', 0, 20),
    ...stream('b', 'operator', 30, 240),
  ];
  expect(deliver(blocks).at(-1)).toEqual({ gaps: [['b', 20, 30]], found: [] });
});

test('a server that is replaced leaves no gap, though the new one started first', () => {
  const blocks = [
    ...stream('a', 'other', 0, 240),
    ...stream('b', 'operator', 0, 50),
    ...stream('c', 'third', 40, 240),
    ...stream('c', 'operator', 50, 240),
  ];
  expect([...deliver(blocks), scanOf(blocks)].flatMap(({ gaps, found }) => [...gaps, ...found])).toEqual([]);
});
