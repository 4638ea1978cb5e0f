// The files in `samples` are as a release wrote them. Add to them, and never change one.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Column, decodeHour, nameSeries, QUEUED_SHIFT, ROW_WORDS, splitSeries } from '@loopwatch/core';
import { Type } from 'avsc';
import fc from 'fast-check';
import { TrackedCluster } from '../src/detect/tracked-cluster';
import { BLOCK_FORMATS, decodeBlock, encodeBlock } from '../src/formats/block';
import { fingerprintOf, isKnown, NewerFormat } from '../src/formats/format';
import { hourFormat } from '../src/formats/hour';
import { decodeMarker, MARKER_FORMATS } from '../src/formats/marker';
import * as records from '../src/formats/records';
import { SeriesTable } from '../src/formats/series-table';
import { engine } from './simulation/workers';

const sample = (name: string) =>
  readFileSync(join(__dirname, `samples/${name.endsWith('-v2') ? name : `${name}-v1`}.avro`));
const schemaFolder = join(__dirname, '../schemas');
const NAMES = readdirSync(schemaFolder).map((file) => file.replace('.avsc', ''));
const FORMATS = [
  ...records.COMPACTED_FORMATS,
  ...BLOCK_FORMATS,
  ...MARKER_FORMATS,
  records.deadLetterFormat,
  hourFormat,
];

test("fingerprints match the Avro project's test vectors", () => {
  const fingerprint = (schema) => fingerprintOf(Type.forSchema(schema)).readBigInt64LE();
  expect([fingerprint('null'), fingerprint('int')]).toEqual([7195948357588979594n, 8247732601305521295n]);
});

test.each(NAMES)('the %s sample is still known, and decodes with plain avsc', (name) => {
  const type = Type.forSchema(JSON.parse(readFileSync(join(schemaFolder, `${name}.avsc`), 'utf8')));
  const bytes = sample(name);
  expect(isKnown(bytes, FORMATS)).toBe(true);
  expect(bytes.subarray(0, 10)).toEqual(Buffer.concat([Buffer.from([0xc3, 1]), fingerprintOf(type)]));
  expect(type.isValid(type.fromBuffer(bytes.subarray(10)))).toBe(true);
});

test('a stored hour opens with its traffic', () => {
  const [{ hour, calls }] = decodeHour(hourFormat.decode(sample('hour')).record).traffic();
  expect(hour).toBe(492_345);
  expect(calls).toEqual([
    [
      ['system:serviceaccount:shop:operator', 'operator/v1.0.0', 'update', 'apps', 'deployments', '', 200, 0],
      [['shop', 180, 216_000, 900, 120, 144_000, 600]],
    ],
  ]);
});

test('both versions of the marker name one list in one way', () => {
  const marker = decodeMarker(sample('marker'));
  expect(marker.watermarks.map(({ source }) => source)).toEqual(['audit/0/id', 'audit/1/id']);
  expect(decodeMarker(sample('marker-v2'))).toMatchObject(marker);
});

test.each(['block', 'block-v2'])('the %s sample means what it meant', (name) => {
  const { series, rows, runs } = decodeBlock(sample(name));
  expect(series[0].key).toMatchObject({
    user: 'system:serviceaccount:apps:operator',
    verb: 'update',
    name: 'state',
    code: 200,
    enforceLabel: null,
  });
  // The engine tells series apart by id, so a stored one must equal a fresh one.
  expect(nameSeries(series[0].key).id).toBe(series[0].id);
  expect(runs.map(({ source, events }) => [source, events])).toEqual([
    ['audit/0/id', 3],
    ['audit/1/id', 3],
  ]);
  expect([rows[Column.minute], rows[ROW_WORDS + Column.micros], rows[Column.duration]]).toEqual([
    Date.parse('2026-03-02T00:00Z') / 60_000,
    20_000_000,
    3,
  ]);
});

test('the checkpoint sample restores its totals and its open anomaly', () => {
  const cluster = new TrackedCluster('a', engine, 0, records.checkpointFormat.decode(sample('checkpoint')));
  cluster.finishReplay();
  const { cluster: summary, anomalies } = cluster.engine.report({ tail: false });
  expect(summary).toMatchObject({ events: 72, requests: 54 });
  expect(anomalies).toMatchObject([
    { detector: 'hot-loop', state: 'open', firstSeen: '2026-03-02T00:00:00.000Z' },
  ]);
});

test('the anomaly and incident samples keep their fields, and any that the report gains', () => {
  const stored = records.decodeAnomaly(sample('anomaly'));
  expect(stored.anomaly).toMatchObject({
    detector: 'hot-loop',
    requests: 72,
    periodSeconds: 10,
    evidence: { pods: [] },
  });
  const wider = { ...stored, anomaly: { ...stored.anomaly, added: [1] } };
  expect(records.decodeAnomaly(records.encodeAnomaly(wider))).toEqual(wider);

  const { incident, notified } = records.decodeIncident(sample('incident'));
  expect(incident).toMatchObject({ detector: 'hot-loop', clusters: [{ name: 'a', state: 'open' }] });
  expect(notified).toMatchObject([{ event: 'opened', delivered: true }]);
  const grown = { ...incident, added: 'x', clusters: [{ ...incident.clusters[0], added: 'y' }] };
  const again = records.encodeIncident({ incident: grown, notified }, 5);
  expect(records.decodeIncident(again)).toEqual({ revision: 5, incident: grown, notified });
});

test("a newer schema or engine version is refused, and somebody's stray record is only skipped", () => {
  expect(() => isKnown(Buffer.from('c301ffffffffffffffff02', 'hex'), FORMATS)).toThrow(NewerFormat);
  const newer = {
    ...records.checkpointFormat.decode(sample('checkpoint')),
    engine: gzipSync('{"version":999}'),
  };
  expect(() => new TrackedCluster('a', engine, 0, newer)).toThrow(NewerFormat);
  for (const stray of ['', 'hello', '{"kind":"Event"}'])
    expect(isKnown(Buffer.from(stray), FORMATS)).toBe(false);
});

test('every word of a row survives a block', () => {
  const word = fc.oneof(fc.constant(0), fc.integer());
  const property = fc.property(
    fc.array(fc.array(word, { minLength: ROW_WORDS, maxLength: ROW_WORDS }), { minLength: 1 }),
    (drawn) => {
      drawn.forEach((row, index) => {
        row[Column.series] = 0;
        row[Column.stage] &= (-1 << QUEUED_SHIFT) | 7;
        row[Column.record] = index * 1000;
      });
      const runs = [{ source: 's', offset: 2 ** 40, index: 0, events: drawn.length }];
      const table = new SeriesTable();
      table.indexOf(splitSeries(nameSeries({})));
      const head = { cluster: 'c', arrival: 1, runs };
      const { value } = encodeBlock(
        head,
        table,
        Int32Array.from(drawn.flat()),
        new Uint8Array(drawn.length).fill(1),
      );
      expect([...decodeBlock(value).rows]).toEqual(drawn.flat());
    },
  );
  fc.assert(property, { seed: 1 });
});
