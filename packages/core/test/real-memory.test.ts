// The budget rests on the engine's estimate of its own size. These tests weigh it.
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { ClusterEngine, defineDetector, LogScan, testBlock, z } from '../src';
import { config, event, stream } from './engine';

setFlagsFromString('--expose-gc');
// Otherwise a collection also frees the code of functions that have not run lately.
setFlagsFromString('--no-flush-bytecode');
const collectGarbage = runInNewContext('gc');

function bytesInUseNow() {
  // Array buffers go one collection after their owners.
  collectGarbage();
  collectGarbage();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

async function bytesInUse() {
  // Weak references last until the next turn.
  await setImmediate();
  return bytesInUseNow();
}

/** What the process gives back when the engine goes. That leaves out compiled code and the bounded caches. */
async function weighOnce(makeEngine) {
  const held = [makeEngine()];
  const estimate = held[0].bytes;
  const before = await bytesInUse();
  held.length = 0;
  return { estimate, real: before - (await bytesInUse()) };
}

/** The lighter of two, as what an earlier test file left behind may be freed during one of them. */
async function weigh(makeEngine) {
  const [first, second] = [await weighOnce(makeEngine), await weighOnce(makeEngine)];
  return first.real < second.real ? first : second;
}

const looksAtEverything = defineDetector({
  name: 'looks-at-everything',
  options: z.strictObject({}),
  detect(view) {
    for (const series of view.changed.flatMap(({ changed }) => changed)) void series.object?.writes;
    return [];
  },
});

const SERIES = 12_000;
const podName = (index) => `checkout-6d4cf56db6-${index}`;

function engineOf(minutes, events) {
  const engine = stream([], new ClusterEngine('one', config([looksAtEverything], { horizonMinutes: 30 })));
  for (let minute = 0; minute < minutes; minute++) stream([events(minute)], engine);
  return engine;
}

const inventing = (perMinute, fieldsOf) => (minute) =>
  Array.from({ length: perMinute }, (_, index) =>
    event(minute + index / perMinute, fieldsOf(minute * perMinute + index)),
  );

test.each([
  ['names that are read', (index) => ({ name: podName(index) })],
  ['long names that are written', (index) => ({ verb: 'update', name: podName(index).repeat(8) })],
])('the estimate for %s is close to the real size', async (_, fieldsOf) => {
  const { estimate, real } = await weigh(() => engineOf(12, inventing(SERIES / 12, fieldsOf)));
  expect(real / estimate).toBeGreaterThan(0.7);
  expect(real / estimate).toBeLessThan(1.4);
});

test('a series that no detector holds really takes under 300 bytes', async () => {
  const { real } = await weigh(() => {
    const engine = engineOf(
      12,
      inventing(SERIES / 12, (index) => ({ name: podName(index) })),
    );
    engine.sealTail();
    engine.shed({ sealEarly: false });
    expect(engine.report({ tail: false }).cluster.approximate).toBe(false);
    return engine;
  });
  expect(real / SERIES).toBeLessThan(300);
});

test('real memory is level once the horizon is full', async () => {
  const after = (minutes) =>
    weigh(() =>
      engineOf(
        minutes,
        inventing(80, (index) => ({ name: podName(index) })),
      ),
    );
  expect((await after(209)).real).toBeLessThan((await after(89)).real * 1.25);
});

test('a scan that never yields frees each cluster that it has finished', () => {
  const scan = new LogScan(config([looksAtEverything]));
  const events = inventing(SERIES / 2, (index) => ({ name: podName(index) }))(0);
  const bytesAfter = (...clusters) => {
    for (const cluster of clusters) {
      scan.add(testBlock(cluster, events));
      scan.finishCluster(cluster);
    }
    return bytesInUseNow();
  };
  const before = bytesAfter('a', 'b');
  expect(bytesAfter('c', 'd', 'e', 'f') - before).toBeLessThan(events.length * 200);
});
