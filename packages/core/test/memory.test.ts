import { budgetBytes, ClusterEngine, keepBudget, testBlock } from '../src';
import { background, config, deletes, deleting, event, scan, stream } from './engine';

const small = config([deletes], { memoryBudgetMiB: 16 });
const flood = (perMinute, minutes, fieldsOf) =>
  Array.from({ length: perMinute * minutes }, (_, index) => event(index / perMinute, fieldsOf(index)));

test.each([
  ['names', (index) => ({ user: 'flood', name: `name-${index}` })],
  ['resources', (index) => ({ user: 'flood', resource: `kind-${index}` })],
  ['agents', (index) => ({ user: 'flood', agent: `agent-${index}` })],
])("a flood of invented %s keeps the totals exact, and another client's slow loop whole", (_, fieldsOf) => {
  const events = [
    ...flood(4000, 10, fieldsOf),
    ...deleting(0, 10).map((one) => ({ ...one, time: one.time + 59_000 })),
  ];
  const { cluster, anomalies } = scan(
    events.sort((a, b) => a.time - b.time),
    small,
  );
  expect(cluster).toMatchObject({ requests: 40_010, approximations: ['names-folded'] });
  expect(anomalies).toMatchObject([{ requests: 10, evidence: { exampleObjects: ['web'] } }]);
});

test.each([
  ['clients', (index) => ({ agent: `agent-${index}` }), 2],
  ['long names', (index) => ({ name: `${'long-'.repeat(100)}${index}` }), 1.4],
  ['written objects', (index) => ({ verb: 'update', name: `name-${index}` }), 1.2],
])('%s count for more of the budget than names that are only read', (_, fieldsOf, times) => {
  const bytesOf = (fields) => stream([[...flood(1000, 1, fields), ...background(1, 10)]]).bytes;
  expect(bytesOf(fieldsOf)).toBeGreaterThan(times * bytesOf((index) => ({ name: `name-${index}` })));
});

test('a scan that spills gives the same report', () => {
  const events = [...flood(1000, 20, (index) => ({ name: `name-${index % 900}` })), ...deleting(0, 20)];
  const put = jest.fn((block) => {
    const copy = { ...block, series: [...block.series], rows: block.rows.slice() };
    return () => copy;
  });
  expect(scan(events, small, { put })).toEqual(scan(events, small));
  expect(put).toHaveBeenCalled();
});

test('the flooded cluster gives way, and its neighbour stays exact', () => {
  const calm = stream([[...background(0, 20), ...deleting(0, 20)]], new ClusterEngine('calm', small));
  const flooded = stream(
    [flood(1500, 20, (index) => ({ name: `name-${index}` }))],
    new ClusterEngine('flooded', small),
  );
  expect([...keepBudget([calm, flooded], small.settings)]).toEqual([flooded]);
  expect(calm.bytes + flooded.bytes).toBeLessThan(budgetBytes(small.settings));
  expect(calm.report({ tail: true }).cluster.approximate).toBe(false);
});

test('a backlog that may not be sealed yet is sealed early, and says so', () => {
  const engine = new ClusterEngine('one', small);
  engine.add(
    testBlock(
      'one',
      flood(1000, 30, (index) => ({ name: `name-${index}` })),
    ),
  );
  keepBudget([engine], small.settings);
  expect(engine.report({ tail: true }).cluster).toMatchObject({
    requests: 30_000,
    approximations: expect.arrayContaining(['sealed-early']),
  });
});

test('memory is level once the horizon is full', () => {
  const hour = (index) =>
    flood(20, 60, (request) => ({ name: `name-${index}-${request}` })).map((one) => ({
      ...one,
      time: one.time + index * 3_600_000,
    }));
  const engine = stream([0, 1, 2].map(hour));
  const full = engine.bytes;
  expect(stream([3, 4, 5, 6, 7].map(hour), engine).bytes).toBeLessThanOrEqual(full * 1.05);
});
