// Three API servers deliver a recording late, shuffled, twice or misdated. Both kinds of worker run in this process.
import { createReader } from '@loopwatch/audit';
import { LogScan } from '@loopwatch/core';
import { LiveClusters } from '../../packages/cli/src/embedded/live-clusters';
import { partitionsOf } from '../../packages/kafka/src/client/partitions';
import { partitioner } from '../../packages/kafka/src/topics';
import { FakeBroker } from '../../packages/kafka/test/simulation/broker';
import { fleetStateOf } from '../../packages/kafka/test/simulation/simulate';
import { MINUTE, SECOND, START } from '../../packages/kafka/test/simulation/traffic';
import { DetectWorker, engine, ExtractWorker, kafka } from '../../packages/kafka/test/simulation/workers';
import { engineSettings } from '../../packages/core/src';
import { isUnconfirmed } from '../../packages/outputs/src/notifier/lateness';
import { inSteps, untidyDeliveries } from './support/untidy-delivery';

const STEP = 4 * MINUTE;
const config = { ...engine, settings: engineSettings.parse({}) };
const plain = ({ cluster, anomalies }) =>
  JSON.parse(JSON.stringify({ cluster: { ...cluster, lateness: undefined }, anomalies }));
/** The ids of the warnings that a receiver would be told of. */
const toldOf = ({ cluster, anomalies }) =>
  anomalies
    .filter(({ state, severity }) => state === 'open' && severity !== 'info')
    .filter((anomaly) => !isUnconfirmed(anomaly, cluster.lateness))
    .map(({ id }) => id);

/** A reader remembers which facts it has passed on, so each worker and each scan has its own. */
function blocksOf(texts: string[], cluster: string, reader = createReader()) {
  const records = texts.map((text) => Buffer.from(text));
  return reader.read(records, () => cluster).blocks;
}

function scanOf(texts: string[], cluster: string) {
  const scan = new LogScan(config);
  for (const block of blocksOf(texts, cluster)) scan.add(block);
  return plain(scan.finish()[0]);
}

/** Each gives the report after every step. */
const WORKERS = {
  *embedded(steps, cluster: string) {
    const clusters = new LiveClusters(config);
    const reader = createReader();
    for (const step of steps) {
      const texts = step.map(({ text }) => text);
      for (const block of blocksOf(texts, cluster, reader)) clusters.add(block, new Date().toISOString());
      jest.runAllTimers();
      yield* clusters.members();
    }
    jest.runAllTimers();
    yield* clusters.members();
  },

  *kafka(steps, cluster: string) {
    const broker = Object.assign(new FakeBroker(), { now: START });
    const sources = partitionsOf('audit', 3);
    const extract = new ExtractWorker(broker, sources, sources);
    const newOwner = () => new DetectWorker(broker, partitioner(kafka.partitions)(cluster), 'id', config);
    let detect = newOwner();
    for (const [number, step] of [...steps, []].entries()) {
      for (const [index, { text }] of step.entries())
        broker.append({ ...sources[index % 3], key: null, value: Buffer.from(text), headers: { cluster } });
      if (number === steps.length >> 1) detect = newOwner();
      for (let turn = 0; turn < 4; turn++, broker.now += 60 * SECOND) {
        for (const worker of [extract, detect]) {
          worker.work();
          worker.outbox.send(true);
        }
      }
      yield* fleetStateOf(broker).snapshot().members;
    }
  },
};

beforeAll(() => jest.useFakeTimers({ doNotFake: ['performance', 'Date'] }));

describe.each([
  ['embedded', 0],
  ['kafka', 101],
])('%s', (worker, firstSeed) => {
  test.each(untidyDeliveries(firstSeed))(
    'finds what scan finds, and warns of nothing else on the way: $cluster',
    ({ cluster, shipments }) => {
      const reports = [...WORKERS[worker](inSteps(shipments, STEP), cluster)];
      const texts = shipments.map(({ text }) => text);
      const expected = scanOf(texts, cluster);
      expect(plain(reports.at(-1))).toEqual(expected);
      const told = new Set(reports.flatMap(toldOf));
      const faults = expected.anomalies.filter(({ severity }) => severity !== 'info').map(({ id }) => id);
      expect(faults).toEqual(expect.arrayContaining([...told]));
      expect(told.size === 0).toBe(cluster.startsWith('healthy'));
    },
  );
});
