import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { logOf } from '../chaos/traffic.mjs';
import { scratchFolder } from '../e2e/support/binary';
import { recording } from '../released/logs.mjs';
import {
  consume,
  consumeAvro,
  createTopic,
  expireBefore,
  findings,
  metric,
  plainKafkajs,
  produce,
  scanReport,
  settledFindings,
  withAdmin,
} from '../servers/kafka-clients.mjs';
import { startKafka } from '../servers/kafka.mjs';
import { waitFor } from '../servers/process.mjs';
import { startWorker } from '../servers/worker.mjs';

const { save, loopwatch } = scratchFolder();
let kafka;

beforeAll(async () => {
  // kafkajs loads each request on first use, which jest forbids once one of several concurrent tests has ended.
  const requests = dirname(require.resolve('kafkajs/src/protocol/requests'));
  for (const file of readdirSync(requests, { recursive: true }))
    if (file.endsWith('.js')) jest.requireActual(join(requests, file));
  kafka = await startKafka();
});
afterAll(() => kafka?.stop());

/** A test with its own workers. Those of a group run together, since each mostly waits on topics of its own. */
function scenario(title, play) {
  const workers = [];
  /** A worker whose audit topic and prefix are both `name`. */
  async function start(name, settings = {}, { flags = [], ready = true } = {}) {
    const config = {
      kafka: { topics: [name], prefix: name, partitions: 3, sessionTimeoutSeconds: 6, ...settings },
    };
    const worker = await startWorker(['--brokers', kafka.brokers.join(), ...flags], { config, ready });
    workers.push(worker);
    return worker;
  }
  test.concurrent(title, () =>
    play(start).finally(() => Promise.all(workers.map((one) => one.stop('SIGKILL')))),
  );
}

async function send(topic, logs) {
  for (const [cluster, lines] of Object.entries(logs))
    await produce(kafka.brokers, topic, lines, { cluster });
}

const hasEvents = (count) => (report) => report.input.events === count;
const eventsOnly = (lines) => lines.filter((line) => line.includes('auditID'));

describe('run equals scan', () => {
  const logs = {
    faulty: recording('faulty-cut.log.gz'),
    healthy: recording('healthy-cut.log.gz'),
    east: logOf('east', 0, 45),
  };
  const part = (from, to) =>
    Object.fromEntries(
      Object.entries(logs).map(([cluster, lines]) => [
        cluster,
        lines.slice(Math.floor(lines.length * from), Math.floor(lines.length * to)),
      ]),
    );
  let expected;

  beforeAll(async () => {
    expected = await scanReport(logs);
    expect(expected.anomalies.length).toBeGreaterThan(3);
  });

  scenario('with one worker on a backlog, and the anomalies topic decodes with plain avsc', async (start) => {
    await send('one', logs);
    const worker = await start('one');
    expect(await settledFindings(worker, expected)).toEqual(findings(expected));

    const stored = await consumeAvro(kafka.brokers, 'one.anomalies', 'anomaly');
    const latest = [...new Map(stored.map((record) => [record.id, record])).values()];
    const brief = ({ id, state, requests, summary }) => `${id} ${state} ${requests} ${summary}`;
    const detected = expected.anomalies.filter(({ detector }) => !/^(fleet|cluster)-/.test(detector));
    expect(
      latest
        .filter(({ status }) => status !== 'withdrawn')
        .map(brief)
        .sort(),
    ).toEqual(detected.map(brief).sort());
  });

  /** `top --server` on each worker gives the rows that `top` gives on the files. */
  async function expectTopOfFiles(asked) {
    const files = Object.entries(logs).map(
      ([cluster, lines]) => `${cluster}=${save(cluster, lines.join('\n'))}`,
    );
    const queries = [
      ['--cluster', 'faulty', '--limit', '5000'],
      ['--by', 'cluster,code', '--sort', 'p99', '--verb', 'get,watch'],
    ];
    for (const query of queries) {
      const top = (...source) => loopwatch(['top', ...source, ...query, '-o', 'json']).json();
      const { rows, total } = top(...(query[0] === '--cluster' ? files.slice(0, 1) : files));
      expect(rows.length).toBeGreaterThan(5);
      for (const { url } of asked)
        expect(top('--server', url)).toMatchObject({ rows, total, approximate: false });
    }
  }

  scenario(
    'with two workers that start before the topic exists, and so does top, also after a rebalance',
    async (start) => {
      const pair = await Promise.all([start('two'), start('two')]);
      expect(pair[0].output()).toContain('The topic two does not exist yet');
      await send('two', logs);
      for (const worker of pair) expect(await settledFindings(worker, expected)).toEqual(findings(expected));
      await expectTopOfFiles(pair);

      await pair[0].stop();
      await expectTopOfFiles([pair[1], await start('two')]);
    },
  );

  scenario('across a clean stop and a kill', async (start) => {
    const runUntilRead = async (from, to) => {
      await send('restart', part(from, to));
      const worker = await start('restart');
      const events = Object.values(part(0, to)).flatMap(eventsOnly).length;
      await worker.waitForReport(`${events} events`, hasEvents(events));
      return worker;
    };
    expect(await (await runUntilRead(0, 0.4)).stop('SIGTERM')).toBe(0);
    const second = await runUntilRead(0.4, 0.7);
    expect(await metric(second, 'read_records_total')).toBe(Object.values(part(0.4, 0.7)).flat().length);
    await second.stop('SIGKILL');
    expect(await settledFindings(await runUntilRead(0.7, 1), expected)).toEqual(findings(expected));
  });
});

describe('bad records', () => {
  scenario(
    'are counted, and leave their place and reason on the dead-letter topic but never their body',
    async (start) => {
      const good = eventsOnly(logOf('east', 0, 1));
      const lines = [...good.slice(0, 5), '{"password":"hunter2', '['.repeat(100_000), ...good.slice(5)];
      await produce(kafka.brokers, 'bad', lines, { flags: ['-p', '2'] });
      const { input } = await (await start('bad')).waitForReport('the events', hasEvents(good.length));

      expect(input.rejected).toBe(2);
      const letters = await consumeAvro(kafka.brokers, 'bad.dead-letters', 'dead-letter');
      expect(letters.map((letter) => ({ ...letter }))).toEqual([
        { topic: 'bad', partition: 2, offset: 5, reason: 'invalid-json', count: 1 },
        { topic: 'bad', partition: 2, offset: 6, reason: 'too-deep', count: 1 },
      ]);
      expect(Buffer.concat(await consume(kafka.brokers, 'bad.dead-letters')).includes('hunter2')).toBe(false);
    },
  );

  scenario('that fill a topic get advice for the sender', async (start) => {
    await produce(kafka.brokers, 'otlp', Array(20).fill('\n\x05\x12\x03\x01\x02|'), { flags: ['-D', '|\n'] });
    const worker = await start('otlp');
    await worker.waitFor('the advice', () => worker.output().includes('otlp_json'));
    expect(await metric(worker, 'reject_reasons_total', 'protobuf')).toBe(20);
  });
});

describe('lost history', () => {
  const [first, second, third] = [0, 1, 2].map((minute) => eventsOnly(logOf('east', minute, minute + 1)));
  const toPartitionZero = (topic, lines) =>
    produce(kafka.brokers, topic, lines, { cluster: 'east', flags: ['-p', '0'] });
  const lostHistory = ({ notices }) => notices.find(({ kind }) => kind === 'lost-history');

  async function readFirst(start, name) {
    await toPartitionZero(name, first);
    const worker = await start(name);
    await worker.waitForReport('the first events', hasEvents(first.length));
    return worker;
  }

  async function recreate(topic, partitions) {
    await withAdmin(kafka.brokers, (admin) => admin.deleteTopics({ topics: [topic] }));
    await createTopic(kafka.brokers, topic, partitions);
  }

  scenario('to retention shows in a metric and in the report', async (start) => {
    await (await readFirst(start, 'expired')).stop();
    await toPartitionZero('expired', [...second, ...third]);
    await expireBefore(kafka.brokers, 'expired', first.length + second.length);

    const worker = await start('expired');
    const report = await worker.waitForReport('the rest', hasEvents(first.length + third.length));
    expect(lostHistory(report).message).toContain(
      `${second.length} records of expired partition 0 were removed`,
    );
    expect(report.clusters[0].approximations).toEqual(['lost-history']);
    expect(await metric(worker, 'lost_records_total', 'extract')).toBe(second.length);
  });

  scenario('to a recreated audit topic is told, and the reused offsets still count', async (start) => {
    const worker = await readFirst(start, 'again');
    await recreate('again');
    await toPartitionZero('again', second);
    const report = await worker.waitForReport('the new events', hasEvents(first.length + second.length));
    expect(lostHistory(report).message).toContain('again was recreated');
    expect(report.clusters[0].approximate).toBe(true);
    expect(await metric(worker, 'recent_recreated_topics')).toBe(1);
  });

  scenario('to a recreated requests topic is told, and reports still move on', async (start) => {
    await (await readFirst(start, 'rebased')).stop();
    await recreate('rebased.requests', 3);
    await toPartitionZero('rebased', second);
    const report = await (
      await start('rebased')
    ).waitForReport('the new events', hasEvents(first.length + second.length));
    expect(lostHistory(report).message).toContain('rebased.requests partition');
    expect(report.clusters[0].approximations).toContain('lost-history');
  });
});

describe('topics and names', () => {
  const lines = eventsOnly(logOf('east', 0, 1));
  const namesOf = ({ clusters }) => clusters.map(({ name }) => name);

  scenario('a pattern finds later topics, and pinning ignores what a tenant claims', async (start) => {
    await produce(kafka.brokers, 'tenant.a', lines, { cluster: 'b' });
    await produce(kafka.brokers, 'not.tenant.c', lines);
    const worker = await start('pinned', {
      topicPattern: 'tenant\\..*',
      clusterName: { pinToTopic: true, topicPrefix: 'tenant.' },
    });
    await produce(kafka.brokers, 'tenant.b', lines, { cluster: 'a' });
    const report = await worker.waitForReport('both topics', hasEvents(2 * lines.length));
    expect(namesOf(report)).toEqual(['a', 'b']);
  });

  scenario('a group that starts at the latest offset skips the backlog, but only once', async (start) => {
    await produce(kafka.brokers, 'latest', lines, { cluster: 'old' });
    await (await start('latest', { startAt: 'latest' })).stop();
    await produce(kafka.brokers, 'latest', lines, { cluster: 'new' });
    const worker = await start('latest', { startAt: 'latest' });
    expect(namesOf(await worker.waitForReport('the new events', hasEvents(lines.length)))).toEqual(['new']);
  });
});

scenario('a record from a newer release stops the role, and is not overwritten', async (start) => {
  await (await start('newer')).stop();
  const value = Buffer.from('c301ffffffffffffffff02', 'hex');
  const producer = plainKafkajs(kafka.brokers).producer();
  await producer.connect();
  await producer.send({ topic: 'newer.clusters', messages: [{ key: 'checkpoint/east', value }] });
  await producer.disconnect();
  await produce(kafka.brokers, 'newer', eventsOnly(logOf('east', 0, 1)), { cluster: 'east' });

  const worker = await start('newer', {}, { flags: ['--role', 'extract,detect'], ready: false });
  await waitFor('the refusal', () => worker.output().includes('is from a newer loopwatch'));
  expect((await worker.get('/healthz')).ok).toBe(false);
  expect(await consume(kafka.brokers, 'newer.clusters')).toEqual([value]);
});
