import { scratchFolder } from './support/binary';
import { AUTOSCALER, denial, event, hotLoop, lines, OPERATOR } from './support/events';

const { save, loopwatch } = scratchFolder();
const loop = hotLoop();
const slow = event({ second: 600, user: '=cmd\u001b[2J', name: 'big', milliseconds: 2500 });
// The loop is there twice, as after a shipper's retry.
save('audit.log', lines(loop, loop, denial(5), [slow]));

test('counts each request once, with rate, errors and latency', () => {
  const { input, total, rows } = loopwatch(['top', 'audit.log', '--format', 'json']).json();
  expect(input).toEqual({ events: 76, requests: 46, skipped: 0, rejected: 0 });
  expect(total).toEqual({ requests: 46, groups: 3 });
  expect(rows).toMatchObject([
    {
      user: OPERATOR,
      verb: 'update',
      resource: 'services',
      name: 'cart',
      requests: 30,
      requestsPerMinute: 3,
    },
    { user: AUTOSCALER, requests: 15, errors: 15 },
    { name: 'big', errors: 0, latencyMs: { p50: 2500, max: 2500 } },
  ]);
});

test('flags filter, and the rate is over the time asked for', () => {
  const filters = ['--verb', '-get', '--code', '4xx', '--code', '200', '--user=-*:operator'];
  const window = ['--after', '2026-03-01T10:01:00', '--before', '2026-03-01T11:03:00+01:00'];
  const args = ['top', 'audit.log', '--by', 'code,field-manager', '-o', 'json', ...filters, ...window];
  const { rows } = loopwatch(args, { env: { TZ: 'Asia/Tokyo' } }).json();
  expect(rows).toMatchObject([{ code: '403', fieldManager: '', requests: 6, requestsPerMinute: 3 }]);
});

test('a name stays text in a terminal and in a spreadsheet', () => {
  const text = loopwatch(['top', 'audit.log', '--sort', 'p99', '--limit', '1']).stdout;
  expect(text).toContain('=cmd\\x1b[2J');
  expect(text).toContain('1 of 3 groups');
  const csv = loopwatch(['top', 'audit.log', '--by', 'user', '--min-duration', '2s', '-o', 'csv']).stdout;
  expect(csv.split('\n')[1]).toMatch(/^'=cmd\\x1b\[2J,1,/);
});

test('an unknown field is refused with the choices', () => {
  const { status, stderr } = loopwatch(['top', 'audit.log', '--by', 'user,colour']);
  expect(status).toBe(2);
  expect(stderr).toContain('cluster, user, impersonated');
});
