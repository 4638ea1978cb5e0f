import { budgetBytes, ClusterEngine, defineDetector, keepBudget, MINUTE, testBlock, z } from '../src';
import { budgetMiBFor } from '../src/engine/default-budget';
import { FLOOD } from '../src/minutes/flood';
import { at, background, config, deletes, deleting, event, scan, stream } from './engine';

/** Budgets below what the config allows keep these floods small and quick. */
function withBudget(memoryBudgetMiB, detectors = [deletes], settings = {}) {
  const configuration = config(detectors, settings);
  return { ...configuration, settings: { ...configuration.settings, memoryBudgetMiB } };
}

const flood = (perMinute, minutes, fieldsOf) =>
  Array.from({ length: perMinute * minutes }, (_, index) => event(index / perMinute, fieldsOf(index)));
const inOrder = (...logs) => logs.flat().sort((a, b) => a.time - b.time);
const copyingStore = () => ({
  put: jest.fn((block) => {
    const copy = { ...block, rows: block.rows.slice() };
    return () => copy;
  }),
});

/** Feeds a minute at a time, as a worker does, within the budget. */
function runLive(events, configuration, engine = new ClusterEngine('one', configuration)) {
  for (let from = 0; from < events.length; from += 200) {
    stream([events.slice(from, from + 200)], engine);
    keepBudget([engine], configuration.settings);
  }
  return engine;
}

/** Notes, in each minute, what the client `app` has made by its own counter and by the sum of its series. */
function tally() {
  const seen = { client: 0, series: 0, times: {} };
  const detector = defineDetector({
    name: 'tally',
    options: z.strictObject({}),
    detect(view) {
      const app = view.clients.find(({ account }) => account === 'app');
      const series = app?.activities.flatMap((activity) => activity.series) ?? [];
      seen.names = series.length;
      seen.client = app?.countSince(0);
      seen.series = series.reduce((sum, one) => sum + one.countSince(0), 0);
      for (const one of series) if (one.key.name === 'slow') seen.times = one.recentTimes();
      return [];
    },
  });
  return { seen, detector };
}

test.each([
  ['names', 1000, (index) => ({ user: 'flood', name: `name-${index}` })],
  ['resources', 120, (index) => ({ user: 'flood', resource: `kind-${index}` })],
  ['agents', 120, (index) => ({ user: 'flood', agent: `agent-${index}` })],
])(
  "a flood of invented %s keeps the totals exact, and another client's loop whole",
  (_, perMinute, fieldsOf) => {
    const events = inOrder(flood(perMinute, 12, fieldsOf), deleting(0, 12));
    const { cluster, anomalies } = scan(events, withBudget(1.5), copyingStore());
    expect(cluster).toMatchObject({ requests: events.length, approximations: ['names-folded'] });
    expect(anomalies).toMatchObject([{ requests: 12, evidence: { exampleObjects: ['web'] } }]);
  },
);

test('a slow loop that is shed with the flood of its own client gets its first request back', () => {
  const { seen, detector } = tally();
  const slow = [0, 14, 28].map((minute) => event(minute, { verb: 'update', name: 'slow' }));
  const events = inOrder(
    slow,
    flood(500, 29, (index) => ({ verb: 'update', name: `name-${index}` })),
  );
  const { cluster } = scan(events, withBudget(1.5, [detector]), copyingStore());
  expect(cluster.approximations).toEqual(['names-folded']);
  expect(seen).toMatchObject({
    client: events.length,
    series: events.length,
    times: slow.map(({ time }) => time),
  });
});

test("a kubelet's routine traffic goes first, and that raises no alarm", () => {
  const watches = flood(700, 16, (index) => ({
    user: `system:node:worker-${index % 50}`,
    agent: 'kubelet/v1.34.3',
    verb: 'watch',
    resource: 'configmaps',
    namespace: 'team',
    name: `config-${index % 9000}`,
  }));
  const { seen, detector } = tally();
  const once = event(0, { verb: 'update', name: 'slow' });
  const { cluster } = scan(inOrder(watches, [once]), withBudget(1.5, [detector]), copyingStore());
  expect(cluster).toMatchObject({ approximations: ['names-folded'], nodes: 50 });
  expect(cluster.overBudget).toBeUndefined();
  expect(seen.times).toEqual([once.time]);
});

test('names that a crowded minute folds do not look like one repeating series', () => {
  const repeats = defineDetector({
    name: 'repeats',
    options: z.strictObject({}),
    detect: (view) =>
      view.changed
        .filter(({ changed }) => changed.some((series) => series.hasAtLeast(2)))
        .map(({ id, series }) => ({ key: id, series, since: at(0), summary: 'repeats', remedy: 'stop' })),
  });
  const { seen, detector } = tally();
  const events = flood(3000, 1, (index) => ({ name: `name-${index}` }));
  const { cluster, anomalies } = scan(events, withBudget(1.5, [repeats, detector]));
  expect({ anomalies, ...seen }).toMatchObject({ anomalies: [], client: 3000, series: 3000 });
  expect(cluster.overBudget).toBeDefined();
});

describe('when repeating traffic does not fit', () => {
  const repeating = flood(1000, 18, (index) => ({ verb: 'update', name: `name-${index >> 1}` }));

  test("a scan names the setting to raise, and the client's total stays exact", () => {
    const { seen, detector } = tally();
    const { cluster } = scan(repeating, withBudget(1.5, [detector]), copyingStore());
    expect(cluster.overBudget).toMatchObject({
      budgetMiB: 1.5,
      message: expect.stringContaining('engine.memoryBudgetMiB'),
    });
    expect(seen).toMatchObject({ client: 18_000, series: 18_000 });
  });

  test('a live cluster says so, across a restart, until the horizon has passed or the budget is raised', () => {
    const tight = withBudget(1.5, [], { horizonMinutes: 30 });
    const engine = runLive(repeating, tight);
    const overBudget = (one) => one.report({ tail: false }).cluster.overBudget;
    expect(overBudget(engine)).toBeDefined();
    expect(overBudget(new ClusterEngine('one', tight, engine.checkpoint()))).toEqual(overBudget(engine));
    expect(overBudget(new ClusterEngine('one', config(), engine.checkpoint()))).toBeUndefined();
    expect(overBudget(runLive(background(18, 60), tight, engine))).toBeUndefined();
  });
});

test('a scan that spills gives the same report', () => {
  const events = inOrder(
    flood(600, 20, (index) => ({ name: `náme-${index % 300}` })),
    deleting(0, 20),
  );
  const store = copyingStore();
  expect(scan(events, withBudget(1.5), store)).toEqual(scan(events));
  expect(store.put.mock.calls.length).toBeGreaterThan(0);
});

test('the flooded cluster gives way, and its neighbour stays exact', () => {
  const tight = withBudget(1.5);
  const calm = stream([[...background(0, 20), ...deleting(0, 20)]], new ClusterEngine('calm', tight));
  const names = flood(600, 20, (index) => ({ name: `name-${index}` }));
  const flooded = stream([names], new ClusterEngine('flooded', tight));
  expect([...keepBudget([calm, flooded], tight.settings)].map(({ name }) => name)).toEqual(['flooded']);
  expect(calm.bytes + flooded.bytes).toBeLessThan(budgetBytes(tight.settings));
  expect(calm.report({ tail: true }).cluster.approximate).toBe(false);
});

test('a backlog that may not be sealed yet is sealed early, which hides faults only if more events follow', () => {
  const tight = withBudget(0.5);
  const engine = new ClusterEngine('one', tight);
  engine.add(
    testBlock(
      'one',
      flood(400, 30, () => ({})),
    ),
  );
  keepBudget([engine], tight.settings);
  const { cluster } = engine.report({ tail: true });
  expect(cluster).toMatchObject({ requests: 12_000, approximations: ['sealed-early'] });
  expect(cluster.overBudget).toBeUndefined();
  engine.add(testBlock('one', [event(0.5)]));
  expect(Date.parse(engine.report({ tail: true }).cluster.overBudget.since)).toBeLessThan(
    at(0) + 30 * MINUTE,
  );
});

test.each([
  ['a container', { machine: 65_536, limit: 1024, heap: 560 }, 336],
  ['a machine with no limit', { machine: 16_384, limit: 0, heap: 4096 }, 1587],
  ['a control group whose limit is "max"', { machine: 16_384, limit: 2 ** 44, heap: 4096 }, 1587],
  ['a small heap', { machine: 16_384, limit: 0, heap: 200 }, 120],
  ['a tiny container', { machine: 16_384, limit: 128, heap: 64 }, 16],
])('the default budget of %s', (_, mebibytes, expected) => {
  const bytes = Object.fromEntries(Object.entries(mebibytes).map(([name, size]) => [name, size * 2 ** 20]));
  expect(budgetMiBFor(bytes)).toBe(expected);
});

describe('with more names in one call than are worth keeping', () => {
  const { series, newPerMinute } = FLOOD;
  beforeAll(() => Object.assign(FLOOD, { series: 200, newPerMinute: 20 }));
  afterAll(() => Object.assign(FLOOD, { series, newPerMinute }));
  const invented = (fields) => flood(300, 4, (index) => ({ name: `name-${index}`, ...fields(index) }));

  test.each([
    ['reads', () => ({ code: 404 })],
    ['failed writes', () => ({ verb: 'delete', code: 404 })],
    ['reads in invented namespaces', (index) => ({ namespace: `space-${index}` })],
  ])("one caller's %s keep their count and lose their names, within any budget", (_, fields) => {
    const { seen, detector } = tally();
    const { cluster } = scan(invented(fields), config([detector]));
    expect(seen).toMatchObject({ client: 1200, series: 1200 });
    expect(seen.names).toBeLessThan(200 + 4 * 45);
    expect([cluster.approximations, cluster.overBudget]).toEqual([['names-folded'], undefined]);
  });

  test.each([
    ['accepted writes', () => ({ verb: 'create' })],
    ['the reads of many callers', (index) => ({ pod: `pod-${index % 50}` })],
  ])('%s keep their names', (_, fields) => {
    const { seen, detector } = tally();
    expect(scan(invented(fields), config([detector])).cluster.approximations).toEqual([]);
    expect(seen.names).toBe(1200);
  });

  test('bursts that are hours apart are no flood, in a scan as in a worker', () => {
    const burst = (hour) =>
      Array.from({ length: 150 }, (_, index) =>
        event(hour * 60 + index / 150, { name: `name-${hour}-${index}`, code: 404 }),
      );
    const events = [0, 3, 6].flatMap(burst);
    const configuration = config([tally().detector]);
    expect(scan(events, configuration).cluster.approximations).toEqual([]);
    expect(runLive(events, configuration).report({ tail: true }).cluster.approximations).toEqual([]);
  });
});
