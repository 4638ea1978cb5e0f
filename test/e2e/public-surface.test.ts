// Everything here is a promise to users. Adding to a snapshot is fine; changing or removing a line breaks them.
import { createMetrics } from '@loopwatch/outputs/metrics';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { loadConfig } from '../../packages/cli/src/config/config';
import { configSections } from '../../packages/cli/src/config/reference';
import { createProgram } from '../../packages/cli/src/program';
import { REPOSITORY, scratchFolder } from './support/binary';
import { denial, healthy, hotLoop, lines } from './support/events';

const { save, loopwatch } = scratchFolder();
const read = (path: string) => readFileSync(join(REPOSITORY, path), 'utf8');
const listed = (items: string[]) => `\n${[...new Set(items)].sort().join('\n')}\n`;

/** The path of every leaf, except within maps whose keys are data. */
function fieldsOf(value: unknown, path = ''): string[] {
  const isOpaque = /\.(evidence|labels|securityContext|podSecurityContext|from)$/.test(path);
  if (isOpaque || typeof value !== 'object' || value === null || Object.keys(value).length === 0)
    return [path];
  if (Array.isArray(value)) return value.flatMap((item) => fieldsOf(item, `${path}[]`));
  return Object.entries(value).flatMap(([key, inner]) => fieldsOf(inner, `${path}.${key}`));
}

save('faulty.log', lines(healthy(), hotLoop(), denial()));
save('healthy.log', lines(healthy()));
save('mutes.yaml', 'mutes: [{ detector: hot-loop, reason: known }]');
const report = loopwatch(['scan', 'a=faulty.log', 'b=healthy.log', '-c', 'mutes.yaml', '-o', 'json']).json();

test('exports', () => {
  const names = [...read('dist/types/plugin-api.d.ts').matchAll(/\{(.*?)\}/gs)].flatMap(([, some]) =>
    some.split(','),
  );
  expect(listed(names.map((name) => name.replace('type ', '').trim()).filter(Boolean))).toMatchSnapshot();
});

test('files of the package', () => {
  const { bin, exports } = JSON.parse(read('package.json'));
  const schemas = readdirSync(join(REPOSITORY, 'dist/schemas'));
  expect(listed([...Object.keys(bin), ...Object.keys(exports), ...schemas])).toMatchSnapshot();
});

test('commands and flags', () => {
  const flags = createProgram().commands.flatMap((command) =>
    command.options.map(({ flags, argChoices = [] }) => [command.name(), flags, ...argChoices].join(' ')),
  );
  expect(listed(flags)).toMatchSnapshot();
});

test('config keys', () => {
  expect(listed(configSections().flatMap((keys) => keys.map(({ path }) => path)))).toMatchSnapshot();
});

test('Helm values', () => {
  expect(listed(fieldsOf(parse(read('helm/loopwatch/values.yaml'))))).toMatchSnapshot();
});

test('JSON fields', () => {
  const top = loopwatch(['top', 'faulty.log', '-o', 'json']).json();
  const comparison = loopwatch(['compare', 'faulty.log', 'healthy.log', '-o', 'json']).json();
  const scanned = fieldsOf(report);
  const compared = fieldsOf(comparison).filter((field) => !scanned.includes(field));
  const of = (command: string, fields: string[]) => fields.map((field) => `${command} ${field}`);
  expect(
    listed([...of('scan', scanned), ...of('top', fieldsOf(top)), ...of('compare', compared)]),
  ).toMatchSnapshot();
});

test('metrics and their labels', async () => {
  const partition = { topic: 'k8s-audit', partition: 0 };
  const consumer = { lag: [{ ...partition, records: 1 }], lostRecords: 1, bytesWritten: 1 };
  const rejected = { 'not-json': 1 };
  const troubled = {
    approximations: ['late-events'],
    detectorErrors: [{ detector: 'mine', message: '', count: 1 }],
  };
  const text = await createMetrics((await loadConfig(undefined)).settings.metrics, '1.0.0').render({
    extract: { ...consumer, records: 1, events: 1, skipped: 1, rejected, declined: 1, bytesRead: 1 },
    detect: {
      ...consumer,
      clusters: 1,
      events: 1,
      memoryBytes: 1,
      redelivered: 1,
      heldClocks: [{ ...partition, seconds: 1 }],
    },
    fleet: { ...consumer, recreatedTopics: 1 },
    gateway: { records: 1, responses: { 200: 1 }, rejected },
    notifications: [
      { receiver: 'chat', delivered: 1, failures: 1, refused: 1, queued: 1, deferred: 1, failing: true },
    ],
    report: { ...report, clusters: report.clusters.map((cluster) => ({ ...cluster, ...troubled })) },
  });
  const series = text.match(/^loopwatch_.*(?= )/gm)!.map((line) => line.replace(/="[^"]*"/g, ''));
  expect(listed(series)).toMatchSnapshot();
});
