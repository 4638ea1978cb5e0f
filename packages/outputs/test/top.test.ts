import { renderTopCsv, renderTopText } from '../src/top';
import { HOSTILE, UNPRINTABLE } from './hostile';

const row = ([user, name], requests = 1) => ({
  user,
  name,
  serverMs: requests > 1 ? 31_000 : 0,
  requests,
  requestsPerMinute: requests / 40,
  errors: 0,
  auditBytes: requests * 1000,
  latencyMs: requests > 1 ? { p50: 2.5, p99: 1200, max: 1300 } : null,
});
const tableOf = (...rows) => ({ by: ['user', 'name'], rows, total: { requests: 20_000, groups: 70 } });
const table = tableOf(row(['system:kube-scheduler', 'lease'], 12_400), row(['admin', '']));

test('the text lines up, and says how much it shows', () => {
  expect(renderTopText(table)).toMatchInlineSnapshot(`
   "REQUESTS  PER MIN  ERRORS  LOGGED  P50 MS  P99 MS  SERVER S  USER                   NAME
     12,400      310       0   12 MB     2.5   1,200      31.0  system:kube-scheduler  lease
          1     0.03       0    1 kB       -       -       0.0  admin                  -

   2 of 70 groups, 20,000 requests in all
   "
  `);
});

test('an empty answer blames the filters only if there were requests to filter', () => {
  const emptyAfter = (read) => renderTopText({ ...tableOf(), read });
  expect(emptyAfter({ requests: 1200, from: '2026-01-01T00:00:00Z', to: '2026-01-01T01:00:00Z' })).toMatch(
    /^No request matches, of 1,200 from 2026-01-01T00:00:00Z to 2026-01-01T01:00:00Z\. A pattern/,
  );
  expect(emptyAfter({ requests: 0, from: null, to: null })).toMatch(/^There are no requests in that period/);
});

test('the CSV has plain numbers', () => {
  expect(renderTopCsv(table).split('\n')).toEqual([
    'user,name,requests,requestsPerMinute,errors,auditBytes,p50Ms,p99Ms,maxMs,serverMs',
    'system:kube-scheduler,lease,12400,310,0,12400000,2.5,1200,1300,31000',
    'admin,,1,0.025,0,1000,,,,0',
    '',
  ]);
});

test.each(['=1+1', '+1', '-1', '@SUM(A1)', '\t=1', '\r=1', 'a\n=1'])(
  'the cell %j cannot become a formula',
  (name) => {
    expect(renderTopCsv(tableOf(row([name, name])))).not.toMatch(/(^|,)"?\s*[=+@-]/m);
  },
);

test.each([renderTopText, renderTopCsv])('terminal escapes stay text in %p', (render) => {
  const text = render(tableOf(row([HOSTILE, HOSTILE])));
  expect(text).toContain('\\x1b[31m');
  expect(text).not.toMatch(UNPRINTABLE);
});
