import { setTimeout as sleep } from 'node:timers/promises';
import { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } from 'kafkajs';
import { logOf } from '../chaos/traffic.mjs';
import { createTopic, produce, withAdmin } from '../servers/kafka-clients.mjs';
import { startKafka } from '../servers/kafka.mjs';
import { freePorts } from '../servers/process.mjs';
import { startWorker } from '../servers/worker.mjs';

const lines = logOf('east', 1, 2);
const { READ, WRITE, CREATE } = AclOperationTypes;
const { TOPIC, GROUP } = AclResourceTypes;
let kafka;
let workers = [];

function allow(resourceType, resourceName, operations) {
  const resourcePatternType = resourceName.endsWith('.')
    ? ResourcePatternTypes.PREFIXED
    : ResourcePatternTypes.LITERAL;
  const acl = ['User:loopwatch', 'User:CN=client'].flatMap((principal) =>
    operations.map((operation) => ({
      resourceType,
      resourceName,
      resourcePatternType,
      principal,
      host: '*',
      operation,
      permissionType: AclPermissionTypes.ALLOW,
    })),
  );
  return withAdmin(kafka.brokers, (admin) => admin.createAcls({ acl }));
}

beforeAll(async () => {
  const authorizer = 'org.apache.kafka.metadata.authorizer.StandardAuthorizer';
  kafka = await startKafka({
    secure: true,
    properties: { 'authorizer.class.name': authorizer, 'super.users': 'User:ANONYMOUS' },
  });
  await produce(kafka.brokers, 'k8s-audit', lines);
  // The ACLs of docs/kafka.md, and no others.
  await allow(TOPIC, 'k8s-audit', [READ]);
  await allow(TOPIC, 'own.', [READ, WRITE, CREATE]);
  await allow(GROUP, 'own.', [READ]);
});
afterEach(async () => {
  await Promise.all(workers.map((worker) => worker.stop('SIGKILL')));
  workers = [];
});
afterAll(() => kafka?.stop());

async function start(brokers, prefix, settings, { secret = '', flags = [] } = {}) {
  const config = { kafka: { brokers, prefix, partitions: 1, ...settings } };
  const worker = await startWorker(flags, { config, env: { KAFKA_SECRET: secret }, ready: false });
  workers.push(worker);
  return worker;
}

const login = (mechanism) => ({
  tls: { caFile: kafka.caFile },
  sasl: { mechanism, username: kafka.username, password: { env: 'KAFKA_SECRET' } },
});
const readsEverything = async (worker) =>
  (await worker.waitForReport('the events', ({ input }) => input.events > 0)).input.events;
const errorsOf = (worker) =>
  worker
    .logs()
    .filter(({ level }) => level === 'error')
    .map(({ msg }) => msg);

/** Waits for the first error, and then for long enough that every role has met it several times. */
async function settledErrors(worker) {
  await worker.waitFor('an error', () => errorsOf(worker).length > 0);
  await sleep(3000);
  return errorsOf(worker);
}

test.each(['scram-sha-512', 'scram-sha-256', 'plain'])('%s over TLS', async (mechanism) => {
  const worker = await start(kafka.saslBrokers, `own.${mechanism}`, login(mechanism), {
    secret: kafka.password,
  });
  expect(await readsEverything(worker)).toBe(lines.length);
  expect(worker.output()).not.toContain(kafka.password);
});

test('oauthbearer over TLS', async () => {
  const part = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const now = Math.floor(Date.now() / 1000);
  const unsignedToken = `${part({ alg: 'none' })}.${part({ sub: kafka.username, iat: now, exp: now + 3600 })}.`;
  const settings = {
    tls: { caFile: kafka.caFile },
    sasl: { mechanism: 'oauthbearer', token: { env: 'KAFKA_SECRET' } },
  };
  expect(
    await readsEverything(await start(kafka.saslBrokers, 'own.oauth', settings, { secret: unsignedToken })),
  ).toBe(lines.length);
});

test('mutual TLS', async () => {
  const { caFile, certFile, keyFile } = kafka;
  const worker = await start(kafka.mutualTlsBrokers, 'own.mutual', { tls: { caFile, certFile, keyFile } });
  expect(await readsEverything(worker)).toBe(lines.length);
});

test('a wrong password gives one message, and the worker stays up, unready, and stops cleanly', async () => {
  const worker = await start(kafka.saslBrokers, 'own.wrong', login('scram-sha-512'), {
    secret: 'not-the-password',
  });
  expect(await settledErrors(worker)).toEqual([
    expect.stringMatching(/^Kafka refused the login .* Check kafka\.sasl/),
  ]);
  expect([(await worker.get('/healthz')).ok, (await worker.get('/readyz')).ok]).toEqual([true, false]);
  expect(worker.output()).not.toContain('not-the-password');
  expect(await worker.stop()).toBe(0);
});

test('a broker whose certificate is not trusted is refused', async () => {
  const worker = await start(
    kafka.saslBrokers,
    'own.untrusted',
    { ...login('plain'), tls: {} },
    { secret: kafka.password },
  );
  expect(await settledErrors(worker)).toEqual([expect.stringMatching(/certificate.*Check kafka\.tls/)]);
});

test('an unreachable broker gives one message, and the worker stops cleanly', async () => {
  const address = `127.0.0.1:${(await freePorts(1))[0]}`;
  const worker = await start([address], 'own.unreachable', {});
  expect(await settledErrors(worker)).toEqual([expect.stringContaining(`Cannot reach Kafka at ${address}`)]);
  expect(await worker.stop()).toBe(0);
});

test('a worker that may not create topics says how to, and starts once they exist', async () => {
  await allow(TOPIC, 'locked.', [READ, WRITE]);
  await allow(GROUP, 'locked.', [READ]);
  const worker = await start(kafka.saslBrokers, 'locked', login('plain'), { secret: kafka.password });
  const commands = new Map();
  await worker.waitFor('a command for each topic', () => {
    const pattern =
      /--create --topic (\S+) --partitions (\d+) --replication-factor 1((?: --config [\w.]+=\w+)+)/g;
    for (const [, topic, partitions, config] of errorsOf(worker).join().matchAll(pattern)) {
      commands.set(topic, [
        Number(partitions),
        Object.fromEntries(
          config
            .split(' --config ')
            .slice(1)
            .map((pair) => pair.split('=')),
        ),
      ]);
    }
    return commands.size === 5;
  });
  expect(commands.get('locked.clusters')[1]).toMatchObject({ 'cleanup.policy': 'compact' });

  for (const [topic, layout] of commands) await createTopic(kafka.brokers, topic, ...layout);
  expect(await readsEverything(worker)).toBe(lines.length);
});
