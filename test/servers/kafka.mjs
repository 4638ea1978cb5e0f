// Real Apache Kafka in KRaft mode, on loopback, with a fresh data folder.
import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { makeCertificates } from './kafka-certificates.mjs';
import { classPath } from './kafka-jars.mjs';
import { freePorts } from './process.mjs';

const USERNAME = 'loopwatch';
const LOGIN_MODULES = 'org.apache.kafka.common.security';
const QUICK_JVM = ['-Xmx512m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-XX:-UsePerfData'];
const QUIET = [
  '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn',
  '-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info',
];
const READY = 'Kafka Server started';
const PLUGIN = fileURLToPath(new URL('ManagedKafka.java', import.meta.url));
const PLUGIN_PROPERTIES = {
  'create.topic.policy.class.name': 'ManagedKafka',
  'listener.name.sasl_ssl.oauthbearer.sasl.server.callback.handler.class': 'ManagedKafka',
  // Without a limit of its own, a broker lets a session outlive its token.
  'connections.max.reauth.ms': 3_600_000,
};

/** Event Hubs' limit, as broker settings. A larger request gets no answer: the broker hangs up. */
export const ONE_MEGABYTE_LIMIT = { 'socket.request.max.bytes': 1_046_528, 'message.max.bytes': 1_000_000 };

function brokerProperties(node, nodes, secure) {
  const replicas = nodes.length;
  const listeners = Object.entries(node.ports).filter(([name]) => secure || !name.includes('SSL'));
  const addresses = listeners.map(([name, port]) => `${name}://${node.host}:${port}`).join(',');
  return {
    'process.roles': 'broker,controller',
    'node.id': node.id,
    'log.dirs': node.data,
    'controller.quorum.voters': nodes
      .map(({ id, host, ports }) => `${id}@${host}:${ports.CONTROLLER}`)
      .join(','),
    'controller.listener.names': 'CONTROLLER',
    listeners: addresses,
    'advertised.listeners': addresses,
    'listener.security.protocol.map': 'CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL',
    'num.partitions': 6,
    'default.replication.factor': replicas,
    'min.insync.replicas': Math.min(2, replicas),
    'offsets.topic.replication.factor': replicas,
    'offsets.topic.num.partitions': 3,
    'transaction.state.log.replication.factor': replicas,
    'transaction.state.log.min.isr': 1,
    'transaction.state.log.num.partitions': 1,
    'group.initial.rebalance.delay.ms': 0,
    'group.min.session.timeout.ms': 1000,
    'log.cleaner.dedupe.buffer.size': 8 << 20,
    'log.index.size.max.bytes': 1 << 20,
  };
}

function securityProperties({ keyStore, caFile, password }) {
  const login = (mechanism, module) => [
    `listener.name.sasl_ssl.${mechanism}.sasl.jaas.config`,
    `${LOGIN_MODULES}.${module};`,
  ];
  return {
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': keyStore,
    'ssl.truststore.type': 'PEM',
    'ssl.truststore.location': caFile,
    'listener.name.ssl.ssl.client.auth': 'required',
    'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER',
    ...Object.fromEntries([
      login('plain', `plain.PlainLoginModule required user_${USERNAME}="${password}"`),
      login('scram-sha-256', 'scram.ScramLoginModule required'),
      login('scram-sha-512', 'scram.ScramLoginModule required'),
      login(
        'oauthbearer',
        'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker"',
      ),
    ]),
  };
}

function launch(java, node) {
  const child = spawn('java', [...java, 'kafka.Kafka', node.config], { stdio: ['ignore', 'ignore', 'pipe'] });
  const killOnExit = () => child.kill('SIGKILL');
  process.once('exit', killOnExit);
  node.child = child;
  node.exited = new Promise((resolve) => child.once('close', resolve)).then(() =>
    process.off('exit', killOnExit),
  );
  return new Promise((resolve, reject) => {
    let log = '';
    child.stderr.on('data', (chunk) => {
      log = (log + chunk).slice(-16_000);
      if (log.includes(READY)) resolve();
    });
    node.exited.then(() => reject(new Error(`Kafka exited before it was ready:\n${log}`)));
  });
}

async function halt(node, signal) {
  node.child?.kill(signal);
  await node.exited;
}

/**
 * Starts Kafka and resolves once it serves. A topic is created on first use, with 6 partitions.
 *
 * @param {object} [options]
 * @param {number} [options.size] Brokers; with 3, topics have 3 replicas. Their ids start at 1.
 * @param {number} [options.port] The first broker's plain port; a free one by default.
 * @param {boolean} [options.secure] Adds a mutual TLS listener, and a TLS listener with every SASL mechanism.
 * @param {boolean} [options.managed] With `secure`, loads ManagedKafka.java, which takes over OAUTHBEARER.
 * @param {string} [options.host] The loopback address: `[::1]` for IPv6.
 * @param {object} [options.properties] More broker settings.
 * @param {string[]} [options.jvm] Replaces the JVM options, which favour a quick start and a small heap.
 */
export async function startKafka({
  size = 1,
  host = '127.0.0.1',
  port,
  secure = false,
  managed = false,
  properties = {},
  jvm = QUICK_JVM,
} = {}) {
  const jars = await classPath();
  const folder = mkdtempSync(join(tmpdir(), 'loopwatch-kafka-'));
  const java = [...jvm, ...QUIET, '-cp', [jars, folder].join(delimiter)];
  const ports = await freePorts(size * 4);
  if (port !== undefined) ports[0] = port;
  const nodes = Array.from({ length: size }, (_, index) => {
    const [PLAINTEXT, CONTROLLER, SSL, SASL_SSL] = ports.slice(index * 4);
    const id = index + 1;
    const paths = { data: join(folder, `data-${id}`), config: join(folder, `broker-${id}.properties`) };
    return { id, host, ports: { PLAINTEXT, CONTROLLER, SSL, SASL_SSL }, ...paths };
  });
  const security = secure && {
    ...makeCertificates(folder),
    username: USERNAME,
    password: randomBytes(12).toString('hex'),
  };
  const addresses = (listener) => nodes.map((node) => `${host}:${node.ports[listener]}`);
  const stop = async () => {
    await Promise.all(nodes.map((node) => halt(node, 'SIGKILL')));
    rmSync(folder, { recursive: true, force: true });
  };

  const clusterId = randomBytes(16).toString('base64url');
  const scramUsers = (security ? ['SCRAM-SHA-256', 'SCRAM-SHA-512'] : []).map(
    (mechanism) => `--add-scram=${mechanism}=[name=${USERNAME},password=${security.password}]`,
  );
  const format = (node) => {
    const all = {
      ...brokerProperties(node, nodes, secure),
      ...(security && securityProperties(security)),
      ...(managed && PLUGIN_PROPERTIES),
      ...properties,
    };
    const lines = Object.entries(all).map(([name, value]) => `${name}=${value}\n`);
    writeFileSync(node.config, lines.join(''));
    const options = [`--cluster-id=${clusterId}`, `--config=${node.config}`, ...scramUsers];
    return promisify(execFile)('java', [...java, 'kafka.tools.StorageTool', 'format', ...options]);
  };
  try {
    if (managed) await promisify(execFile)('javac', ['-proc:none', '-cp', jars, '-d', folder, PLUGIN]);
    await Promise.all(nodes.map(format));
    await Promise.all(nodes.map((node) => launch(java, node)));
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    /** `HOST:PORT` of each plain listener. */
    brokers: addresses('PLAINTEXT'),
    /** The first broker's logs. */
    dataFolder: nodes[0].data,
    /** With `secure`: `mutualTlsBrokers`, `saslBrokers`, `caFile`, `certFile`, `keyFile`, `username`, `password`. */
    ...(security && { ...security, mutualTlsBrokers: addresses('SSL'), saslBrokers: addresses('SASL_SSL') }),
    /** SIGTERM hands its partitions to the other brokers first; SIGKILL does not. */
    stopBroker: (id = 1, signal = 'SIGTERM') => halt(nodes[id - 1], signal),
    /** On the same ports and data. */
    startBroker: (id = 1) => launch(java, nodes[id - 1]),
    /** Throttles what a user reads. Past the quota a fetch is answered with no records, as on Event Hubs. */
    limitReads(user, bytesPerSecond) {
      const quota = ['--alter', '--user', user, '--add-config', `consumer_byte_rate=${bytesPerSecond}`];
      const broker = ['--bootstrap-server', addresses('PLAINTEXT')[0]];
      return promisify(execFile)('java', [...java, 'kafka.admin.ConfigCommand', ...broker, ...quota]);
    },
    /** Resolves when any broker that is running now exits. */
    exited: () => Promise.race(nodes.map((node) => node.exited)),
    /** Ends every broker and removes the data. */
    stop,
  };
}
