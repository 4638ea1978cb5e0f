// npm run weeks -- [--seeds 1,2,3,4] [--nodes 1000] [--recording FILE] [month] [small] [large]
// `small` and `large` need Java and Maven, for Kafka.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import { readRecording, withoutBodies, writeBigCluster, writeRepeated } from '../bench/data.mjs';
import { createTopic, plainKafkajs, produce } from '../servers/kafka-clients.mjs';
import { startKafka } from '../servers/kafka.mjs';
import { startWorker } from '../servers/worker.mjs';
import { diskMiB, month } from './month.mjs';

const file = (path) => fileURLToPath(new URL(path, import.meta.url));
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seeds: { type: 'string', default: '1,2,3,4' },
    nodes: { type: 'string', default: '1000' },
    recording: { type: 'string', default: file('../recordings/faulty-cut.log.gz') },
  },
});

const asked = (name) => positionals.length === 0 || positionals.includes(name);

async function inScratchFolder(work) {
  const folder = mkdtempSync(join(tmpdir(), 'loopwatch-weeks-'));
  mkdirSync(join(folder, 'state'));
  await work(folder).finally(() => rmSync(folder, { recursive: true }));
}

/** Node.js 20 cannot import TypeScript. The bundle finds the built files as the product's own does. */
async function loadSizes() {
  const outfile = file('../../node_modules/.cache/loopwatch/sizes.cjs');
  await build({
    entryPoints: [file('sizes.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    external: ['*.node'],
    tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } },
    define: { __dirname: JSON.stringify(file('../../dist')) },
  });
  return createRequire(import.meta.url)(outfile);
}

async function sizes() {
  const { scanWithHours, inFolder, onKafka } = await loadSizes();
  const logs = {
    small: (path) => writeRepeated(path, withoutBodies(readRecording(values.recording)), 2e8),
    large: (path) => writeBigCluster(path, values.nodes, 60),
  };
  const kafka = await startKafka();
  const tools = { startWorker, diskMiB, brokers: kafka.brokers, createTopic, produce, plainKafkajs };
  try {
    for (const [name, write] of Object.entries(logs).filter(([name]) => asked(name))) {
      await inScratchFolder(async (folder) => {
        const { events } = write(join(folder, 'audit.log'));
        const { share, hour } = await scanWithHours(join(folder, 'audit.log'));
        const rows = hour.traffic.flatMap(({ calls }) => calls.flatMap(([, own]) => own)).length;
        console.log(`\n${name}: ${events} events, ${rows} rows in an hour`);
        console.log(`Hours take ${(share * 100).toFixed(1)}% of the scan's main thread`);
        console.log('In a state folder:', await inFolder(hour, folder, tools));
        console.log('On Kafka:', await onKafka(hour, name, tools));
      });
    }
  } finally {
    await kafka.stop();
  }
}

console.log(`${cpus()[0].model}, Node ${process.version}, load ${loadavg()[0].toFixed(1)}`);
for (const seed of asked('month') ? values.seeds.split(',').map(Number) : [])
  await inScratchFolder((folder) => month(seed, folder));
if (asked('small') || asked('large')) await sizes();
