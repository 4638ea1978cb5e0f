import { builtInDetectors } from '@loopwatch/detectors';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY, scratchFolder } from '../../../test/e2e/support/binary';
import { splitAddress } from '../src/config/address';
import { loadConfig } from '../src/config/config';
import { configurationPage } from '../src/config/reference';

const { folder, save } = scratchFolder();
const load = (text: string) => loadConfig(save('loopwatch.yaml', text));

test.each([
  '',
  '# nothing yet\n',
  '---\n---\nengine: {}\n---\n# end\n',
  '\uFEFFengine:\r\n  graceMinutes: 2\r\n',
])('%j gives the defaults', async (text) => {
  expect((await load(text)).settings).toEqual((await loadConfig(undefined)).settings);
});

test.each([
  ['engine:\n  graceMinutes: 2\n  horizon: 3', ':3: engine.horizon: unknown key'],
  ['\n\nengine:\n  graceMinutes: soon', ':4: engine.graceMinutes: Invalid input: expected number'],
  ['rules:\n  - { name: a, threshold: 1 }\n  - name: b', ':3: rules[1].threshold: '],
  [
    'rules:\n  - { name: hot-loop, threshold: 1 }',
    ':2: rules[0].name: there is already a detector named hot-loop',
  ],
  ['detectors:\n  hot-lop: {}', ':2: detectors.hot-lop: unknown detector; there are '],
  ['detectors:\n  hot-loop:\n    rounds: 3', ':3: detectors.hot-loop.rounds: unknown key'],
  [
    'overrides:\n  - clusters: [a]\n    detectors:\n      hot-loop:\n        minRounds: many',
    ':5: overrides[0].detectors.hot-loop.minRounds: ',
  ],
  ['mutes:\n  - detector: hot-loop', ':2: mutes[0].reason: '],
  ['http:\n  listen: "localhost:99999"', ':2: http.listen: Expected HOST:PORT'],
  ['engine: {}\nengine: {}', ':2: Map keys must be unique'],
  ['engine:\n\tgraceMinutes: 2', ':2: Tabs are not allowed'],
  ['engine: {}\n---\nhttp: {}', ':2: a second YAML document'],
  ['e\0n\0', ': it is not UTF-8'],
  ['- a list', ':1: Invalid input: expected object'],
])('%j is refused with its line and key', async (text, message) => {
  await expect(load(text)).rejects.toThrow(`loopwatch.yaml${message}`);
});

test('every mistake is listed, in the order of the file', async () => {
  await expect(load('http: { port: 1 }\nengine: { grace: 1 }')).rejects.toThrow(
    /:1: http.port.*\n.*:2: engine.grace/,
  );
});

test('a password written in the file is refused without being repeated', async () => {
  const error = await load('kafka:\n  sasl: { mechanism: plain, username: me, password: hunter2 }').catch(
    String,
  );
  expect(error).toContain(':2: kafka.sasl.password: ');
  expect(error).not.toContain('hunter2');
});

test('a missing file is named', async () => {
  await expect(loadConfig(join(folder, 'absent.yaml'))).rejects.toThrow(/cannot read .*absent.yaml/);
});

test('relative paths start at the file', async () => {
  const { settings } = await load(`
gateway: { tokenFolder: tokens, tls: { certFile: /etc/tls.crt, keyFile: ../tls.key } }
kafka: { sasl: { mechanism: plain, username: me, password: { file: password } } }`);
  expect(settings.gateway).toMatchObject({
    tokenFolder: join(folder, 'tokens'),
    tls: { certFile: '/etc/tls.crt', keyFile: join(folder, '../tls.key') },
  });
  expect(settings.kafka.sasl).toMatchObject({ username: 'me', password: { file: join(folder, 'password') } });
});

test('overrides apply by cluster, on top of the general options', async () => {
  const { engine } = await load(`
detectors:
  hot-loop: { minRounds: 6, minMinutes: 7 }
  churn: { enabled: false }
rules: [{ name: busy, threshold: 10 }]
overrides:
  - { clusters: ['ci-*'], detectors: { hot-loop: { minRounds: 20 }, churn: { enabled: true } } }
  - { clusters: [ci-2], detectors: { hot-loop: { enabled: false }, busy: { enabled: false } } }`);
  const optionsIn = (cluster: string) =>
    Object.fromEntries(engine.detectorsFor(cluster).map(({ detector, options }) => [detector.name, options]));
  const all = [...builtInDetectors.map(({ name }) => name), 'busy'];

  expect(optionsIn('prod')['hot-loop']).toMatchObject({ minRounds: 6, minMinutes: 7 });
  expect(optionsIn('ci-1')['hot-loop']).toMatchObject({ minRounds: 20, minMinutes: 7 });
  expect(Object.keys(optionsIn('prod'))).toEqual(all.filter((name) => name !== 'churn'));
  expect(Object.keys(optionsIn('ci-1'))).toEqual(all);
  expect(Object.keys(optionsIn('ci-2'))).toEqual(
    all.filter((name) => name !== 'hot-loop' && name !== 'busy'),
  );
});

test('an address may be IPv6', () => {
  expect(splitAddress('[::]:9480')).toEqual({ host: '::', port: 9480 });
});

describe('docs/configuration.md', () => {
  const page = readFileSync(join(REPOSITORY, 'docs/configuration.md'), 'utf8');

  test('is current; `npm run generate` writes it', () => {
    expect(page).toBe(configurationPage());
  });

  test('has an example that loads', async () => {
    const { settings } = await load(/```yaml\n([^`]+)```/.exec(page)![1]);
    expect(settings.overrides).toMatchObject([{ clusters: ['ci-*'] }]);
  });
});

test.each(builtInDetectors)(
  "docs/detectors.md gives the defaults of $name's options",
  ({ name, options }) => {
    const sections = readFileSync(join(REPOSITORY, 'docs/detectors.md'), 'utf8').split(/^## /m);
    const section = sections.find((text) => text.startsWith(`${name}\n`)).replace(/\s+/g, ' ');
    for (const [option, value] of Object.entries(options.parse({})))
      expect(section).toContain(`\`${option}\` (${[value].flat().join(', ')})`);
  },
);

test.each([
  ['mutes: [{ detector: hotloop, reason: known }]', 'unknown detector'],
  ['detectors: { fleet-outlier: { enabled: false } }', 'silence it with a mute'],
])('%s is refused', (text, message) => expect(load(text)).rejects.toThrow(message));
