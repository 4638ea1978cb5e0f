import { type CountedRequest, MINUTE, type SeriesKey, seriesKey, Trait } from '@loopwatch/core';
import { duration, time } from '../src/flags';
import { createFilter, type Filters } from '../src/top/filter';
import { Latencies } from '../src/top/latencies';
import { Tally } from '../src/top/tally';

function request(key: Partial<SeriesKey>, others: Partial<CountedRequest> = {}): CountedRequest {
  const common = { cluster: 'prod', time: 0, duration: 5, bytes: 100, auditId: () => 'an-id' };
  return { ...common, key: seriesKey({ code: 200, ...key }), ...others };
}

describe('filters', () => {
  const REQUESTS = {
    pod: request({ resource: 'pods', agent: 'kubelet/v1.34.3', namespace: 'kube-system' }),
    podStatus: request({ resource: 'pods', subresource: 'status', code: 409 }, { time: 1000, duration: 900 }),
    scale: request(
      { resource: 'deployments', group: 'apps', subresource: 'scale', code: 500 },
      { time: 2000 },
    ),
    template: request(
      { resource: 'podtemplates', traits: Trait.podSecurityViolation },
      { auditId: () => 'mine' },
    ),
    healthz: request({ name: '/healthz', code: 0 }, { duration: null }),
  };

  test.each<[Partial<Filters>, string]>([
    [{ patterns: { resource: ['pods'] } }, 'pod podStatus'],
    [{ patterns: { resource: ['pods.*'] } }, 'pod podStatus'],
    [{ patterns: { resource: ['pod*', '-pods/status'] } }, 'pod template'],
    [{ patterns: { resource: ['*.apps'] } }, 'scale'],
    [{ patterns: { resource: ['deployments.apps/scale', '/healthz'] } }, 'scale healthz'],
    [{ patterns: { resource: ['deployments.extensions'] } }, ''],
    [{ patterns: { subresource: ['-*'] } }, 'pod template healthz'],
    [{ patterns: { namespace: ['-kube-*'] } }, 'podStatus scale template healthz'],
    [{ patterns: { agent: ['kubelet'] } }, 'pod'],
    [{ patterns: { agent: ['kube'] } }, ''],
    [{ patterns: { code: ['4xx', '5*'], resource: ['pods'] } }, 'podStatus'],
    [{ patterns: { 'audit-id': ['mine'] } }, 'template'],
    [{ after: 1000, before: 2000 }, 'podStatus'],
    [{ minDuration: 900 }, 'podStatus'],
    [{ maxDuration: 899 }, 'pod scale template'],
    [{ failedOnly: true }, 'podStatus scale'],
    [{ podSecurityViolations: true }, 'template'],
  ])('%j keeps "%s"', (filters, kept) => {
    const matches = createFilter({ patterns: {}, ...filters });
    const passing = Object.entries(REQUESTS).filter(([, one]) => matches(one));
    expect(passing.map(([name]) => name).join(' ')).toBe(kept);
  });
});

test('percentiles are exact below 100 ms, and within two digits above', () => {
  const latencies = new Latencies();
  expect(latencies.summary()).toBeNull();
  for (let milliseconds = 1; milliseconds <= 98; milliseconds++) latencies.add(milliseconds);
  for (const milliseconds of [1234, 56_789]) latencies.add(milliseconds);
  expect(latencies.summary()).toEqual({ p50: 50, p99: 1200, max: 56_789 });
});

describe('a tally', () => {
  const tally = new Tally(['user']);
  for (let index = 0; index < 3; index++) tally.add(request({ user: 'busy' }));
  tally.add(request({ user: 'watcher', verb: 'watch' }, { duration: 60_000 }));
  tally.add(request({ user: 'slow' }, { duration: 900 }));
  tally.add(request({ user: 'heavy' }, { bytes: 9000 }));
  tally.add(request({ user: 'failing', code: 500 }));

  test.each([
    ['requests', 'busy failing'],
    ['errors', 'failing busy'],
    ['bytes', 'heavy busy'],
    ['p99', 'slow busy'],
    ['group', 'busy failing'],
  ] as const)('sorted by %s starts with %s', (order, users) => {
    expect(
      tally
        .rows(order, 2, MINUTE)
        .map(({ key }) => key[0])
        .join(' '),
    ).toBe(users);
  });

  test('by minute gives the rate in that minute', () => {
    const byMinute = new Tally(['minute']);
    for (const time of [0, 59_999, 60_000]) byMinute.add(request({}, { time }));
    expect(byMinute.rows('group', Infinity, 30 * MINUTE)).toMatchObject([
      { key: ['1970-01-01T00:00:00Z'], requestsPerMinute: 2 },
      { key: ['1970-01-01T00:01:00Z'], requestsPerMinute: 1 },
    ]);
  });
});

test('times and durations are read strictly', () => {
  const noon = Date.UTC(2026, 0, 31, 12);
  const spellings = [
    '2026-01-31T12:00',
    '2026-01-31T12:00Z',
    '2026-01-31T12:00:00.000123Z',
    '2026-01-31T14:00:00+02:00',
  ];
  expect(spellings.map(time)).toEqual(spellings.map(() => noon));
  expect(time('2026-01-31')).toBe(Date.UTC(2026, 0, 31));
  for (const text of ['5', 'yesterday', '2026-02-30']) expect(() => time(text)).toThrow('Expected a time');
  expect(['250ms', '1.5s', '2m'].map(duration)).toEqual([250, 1500, 120_000]);
  expect(() => duration('5')).toThrow('Expected a duration');
});
