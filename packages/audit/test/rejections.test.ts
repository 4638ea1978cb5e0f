import { gzipSync } from 'node:zlib';
import { explainRejections, LIMITS } from '../src';
import { event, goJson } from './support/events';
import { read } from './support/readers';

const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const withBody = (json) => goJson(event({ requestObject: 'BODY' })).replace('"BODY"', json);

test.each([
  ['not-json', () => '2026-03-02 AUDIT: id="1" method="GET"'],
  ['invalid-json', () => goJson(event()).slice(0, -1)],
  ['invalid-json', () => withBody('{"a":tru}')],
  ['not-an-object', () => '42'],
  [
    'protobuf',
    () => Buffer.concat([Buffer.of(0x0a, 0xf0, 0x05, 0x0a, 0x00, 0x12, 0x03), Buffer.from(goJson(event()))]),
  ],
  ['binary', () => Buffer.of(0, 0, 0, 0, 7, 2, 65)],
  ['bad-gzip', () => gzipSync(goJson(event())).subarray(0, 50)],
  ['too-large', () => Buffer.alloc(LIMITS.recordBytes + 1, ' ')],
  ['too-large', () => gzipSync(Buffer.alloc(LIMITS.recordBytes + 1))],
  ['too-deep', () => nested(100_000)],
  ['too-deep', () => withBody(nested(LIMITS.nesting))],
  ['incomplete-event', () => event({ verb: undefined })],
  ['incomplete-event', () => event({ auditID: undefined })],
  ['bad-timestamp', () => event({ requestReceivedTimestamp: 1772445647 })],
  ['bad-timestamp', () => event({ requestReceivedTimestamp: '2026-13-02T10:00:47Z' })],
])('%s (%#) costs one record', (reason, record) => {
  expect(read(event(), record(), event())).toMatchObject({
    events: 2,
    skipped: 0,
    rejections: [{ record: 1, reason }],
  });
});

test('a body just inside the nesting limit is read', () => {
  expect(read(withBody(nested(LIMITS.nesting - 1)))).toMatchObject({ events: 1, rejections: [] });
});

describe('explainRejections', () => {
  test('names the setting to change when most of a source is unreadable', () => {
    const explanation = explainRejections({ events: 1, skipped: 0, rejected: { protobuf: 90, binary: 9 } });
    expect(explanation).toMatch(/^90 of 100 records .* otlp_json/);
  });

  test('says when nothing is an audit event', () => {
    expect(explainRejections({ events: 0, skipped: 5, rejected: {} })).toMatch(/None of 5 records/);
  });

  test('is silent about a few bad records', () => {
    expect(explainRejections({ events: 90, skipped: 0, rejected: { 'invalid-json': 10 } })).toBeUndefined();
  });
});
