import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { failingAnomalies } from '@loopwatch/fleet';
import { renderHtml } from '@loopwatch/outputs/html';
import { renderJunit } from '@loopwatch/outputs/junit';
import { anomaly, MANIFEST, member, members, report } from '../../packages/fleet/test/builders';
import { hostileReport, UNPRINTABLE } from '../../packages/outputs/test/hostile';
import { seededFleet, writeFleet } from '../e2e/fleet/seeded-fleet.mjs';
import { startChromium } from '../servers/chromium.mjs';
import { BINARY, startWorker } from '../servers/worker.mjs';

const folder = mkdtempSync(join(tmpdir(), 'loopwatch-page-'));
let browser, page, problems;

beforeAll(async () => (browser = await startChromium()));
afterAll(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});
beforeEach(async () => {
  page = await browser.newPage({ permissions: ['clipboard-read', 'clipboard-write'] });
  problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
});
afterEach(() => page.close());

async function open(html, hash = '') {
  const file = join(folder, 'report.html');
  writeFileSync(file, html);
  await page.context().setOffline(true);
  await page.goto(pathToFileURL(file) + hash);
}

const titles = (section) => page.locator(`#${section} h3`).allTextContents();
const counted = (heading, total) =>
  page.getByRole('heading', { name: `${heading} ${total}`, exact: true }).waitFor();

const loop = anomaly({
  detector: 'hot-loop',
  users: ['version-operator'],
  severity: 'critical',
  summary: 'It loops.',
  remedy: 'Stop it.',
});
const mixed = report([
  ...members('old', 12, { anomalies: [anomaly()] }),
  ...members('new', 27, { version: 'v1.31.9' }),
  member('edge', {
    version: 'v1.31.9',
    anomalies: [loop, anomaly({ detector: 'churn', state: 'resolved' })],
  }),
]);

test("scan's page works offline, and shows incidents before anomalies", async () => {
  const logs = writeFleet(folder, seededFleet({ seed: 1, size: 30, share: 0.1 }));
  const requests = [];
  page.on('request', (request) => requests.push(request.url()));
  await open(execFileSync(process.execPath, [BINARY, 'scan', '--format', 'html', ...logs]));
  expect(await page.locator('h2').allTextContents()).toEqual([
    expect.stringMatching(/^Incidents/),
    expect.stringMatching(/^Anomalies/),
    'What these logs cannot show',
  ]);
  const first = await page.locator('#incidents .card').first().innerText();
  expect(first).toMatch(/(\d+) of \1 clusters on v1.31.2, 0 of[^]*still denied[^]*kind: ClusterRole/);
  expect([requests.length, problems]).toEqual([1, []]);
});

test('a 199 s loop shows as evenly spaced bars with gaps between them', async () => {
  const counts = Array(34).fill(0);
  for (let round = 0; round < 11; round++) counts[Math.floor((round * 199) / 60)] = 31;
  const timeline = { ...loop.timeline, counts };
  await open(
    renderHtml(report([member('prod', { anomalies: [{ ...loop, periodSeconds: 199, timeline }] })])),
  );
  const bars = await page
    .locator('rect')
    .evaluateAll((all) => all.map((bar) => bar.getBoundingClientRect().toJSON()));
  expect(bars).toHaveLength(11);
  for (const [index, bar] of bars.slice(1).entries()) {
    expect(bar.width).toBeGreaterThan(3);
    expect(bar.left - bars[index].right).toBeGreaterThan(2 * bar.width);
  }
  expect(await page.locator('figcaption').innerText()).toContain('every 199 s');
});

test('filters by text, severity, state, detector and cluster', async () => {
  await open(renderHtml(mixed));
  for (const [label, value, incidents, anomalies] of [
    ['severity', 'critical', ['critical hot-loop in edge'], 1],
    ['state', 'resolved', ['warning churn in edgeresolved'], 1],
    ['detector', 'rbac-denial', ['warning rbac-denial in 12 clusters'], 12],
    ['cluster', 'old-3', ['warning rbac-denial in 12 clusters'], 1],
  ]) {
    await page.getByLabel(label, { exact: true }).selectOption(value);
    await counted('Anomalies', anomalies);
    expect(await titles('incidents')).toEqual(incidents);
    await page.getByLabel(label, { exact: true }).selectOption('');
    await counted('Anomalies', 14);
  }
  await page.getByRole('searchbox').fill('VERSION-op edge');
  await counted('Anomalies', 1);
  await page.getByRole('searchbox').fill('no such thing');
  await page.getByText('Nothing matches the filter.').waitFor();
});

test("a notification's link opens its incident, whose manifest can be copied", async () => {
  await open(renderHtml(mixed), `#${mixed.incidents[1].id}`);
  expect(await titles('incidents')).toEqual(['warning rbac-denial in 12 clusters']);
  await page.getByRole('button', { name: 'Copy manifest' }).click();
  await page.getByRole('button', { name: 'Copied' }).waitFor();
  expect(await page.evaluate('navigator.clipboard.readText()')).toBe(`${MANIFEST}\n`);
});

test('follows light and dark, and fits a phone', async () => {
  await open(renderHtml(mixed));
  const brightness = async (colorScheme, property) => {
    await page.emulateMedia({ colorScheme });
    return Number(
      (await page.evaluate(`getComputedStyle(document.documentElement).${property}`)).match(/\d+/)[0],
    );
  };
  expect(
    (await brightness('light', 'backgroundColor')) - (await brightness('light', 'color')),
  ).toBeGreaterThan(180);
  expect((await brightness('dark', 'color')) - (await brightness('dark', 'backgroundColor'))).toBeGreaterThan(
    180,
  );
  await page.setViewportSize({ width: 375, height: 700 });
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(375);
});

test('with 1,000 clusters it draws only a part, and still finds any one', async () => {
  const anomalies = [anomaly(), loop, anomaly({ detector: 'deprecated-api', severity: 'info' })];
  await open(renderHtml(report(members('c', 1000, { anomalies }))));
  await counted('Anomalies', '3,000');
  expect(await page.locator('*').count()).toBeLessThan(3000);
  await page.locator('#anomalies > button').click();
  await page.locator('#anomalies .card').nth(59).waitFor();
  await page.getByRole('searchbox').fill('c-987');
  await counted('Anomalies', 3);
});

test('markup and escapes from a client stay text', async () => {
  await open(renderHtml(hostileReport(2)));
  await page.locator('#anomalies summary').first().click();
  await page.locator('#anomalies dl').waitFor();
  const text = await page.locator('main').textContent();
  expect(text).toContain('</script><img src=x onerror="window.hacked=1"><!channel>&]]>\\x1b[31m');
  expect(text).not.toMatch(UNPRINTABLE);
  expect([await page.locator('img').count(), await page.evaluate('window.hacked'), problems]).toEqual([
    0,
    undefined,
    [],
  ]);
});

test("and in JUnit, by the browser's XML parser", async () => {
  const found = hostileReport();
  const parsed = await page.evaluate(
    (xml) => {
      const document = new DOMParser().parseFromString(xml, 'application/xml');
      const names = [...document.querySelectorAll('*')].map(({ tagName }) => tagName);
      return { names: [...new Set(names)], details: document.querySelector('failure')?.textContent };
    },
    renderJunit(found, failingAnomalies(found, 'warning')),
  );
  expect(parsed.names).toEqual(['testsuites', 'testsuite', 'testcase', 'system-out', 'failure']);
  expect(parsed.details).toContain('<!channel>&]]\\x3e\\x1b[31m');
});

test('the live page keeps itself up to date, and says when it cannot', async () => {
  const log = join(folder, 'audit.log');
  writeFileSync(log, '');
  const worker = await startWorker(['--embedded', '--follow', log]);
  try {
    await page.clock.install();
    await page.goto(worker.url);
    await page.getByText('Nothing was found.').waitFor();

    const cluster = seededFleet({ seed: 1, size: 5, share: 0.1 }).find(({ runsClient }) => runsClient);
    writeFileSync(log, `${cluster.log({ faulty: true }).join('\n')}\n`, { flag: 'a' });
    await worker.waitForReport('the denial', ({ anomalies }) =>
      anomalies.some(({ detector }) => detector === 'rbac-denial'),
    );
    await page.clock.runFor(30_000);
    await page.getByRole('heading', { name: 'rbac-denial' }).waitFor();
    expect(problems).toEqual([]);
  } finally {
    await worker.stop();
  }
  await page.clock.runFor(30_000);
  await page.getByText('Cannot reach loopwatch').waitFor();
});
