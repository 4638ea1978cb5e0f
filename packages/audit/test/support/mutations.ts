import { stripBodies } from '../../src';
import { ENVELOPES } from './envelopes';
import { VARIED } from './events';
import { toBytes } from './readers';

// prettier-ignore
const TOKENS = [
  '"', '\\', '\\"', '\\\\', '{', '}', '[', ']', ',', ':', ' ', '\t', '\r', '\n', '\0', '?', '&', '\\u0026', '\\u0041', '\\/',
  '\\ud83d\\ude00', '\\ud83d', '\\n', '\\u0000', '\\u001f', 'é', '😀', '\ufeff', 'null', 'true', 'false', '0', '-', '.', 'e', '-0', '1.50',
  '1e3', '0.0000001', '12345678901234567890', '1772445647', '10:00:47', '2026-03-02', 'T', 'Z', '+01:00', '{}', '[]', '""',
  '"verb":"patch",', '"auditID":7,', '"cluster":"c",', '"items":[],', '"log":"x",', '"code":201,', '"resourceVersion":"9",',
  '"generation":2,', '"metadata":{},', '"requestObject":{"a":1},', '"loopwatch":[1,2,3,4,{}],', 'continue=', 'timeout', 'node ',
].map((token) => Buffer.from(token));

/** A seeded generator of whole numbers below a bound. */
export function randomBelow(seed) {
  return (bound) => {
    seed = (seed + 0x9e3779b9) | 0;
    let word = Math.imul(seed ^ (seed >>> 16), 0x21f0aaad);
    word = Math.imul(word ^ (word >>> 15), 0x735a2d97);
    return ((word ^ (word >>> 15)) >>> 0) % bound;
  };
}

/** Sound records to start from: the events in every envelope, pretty-printed and stripped. */
export function seedRecords(events = VARIED) {
  const pairs = events.map((event, index) => [event, events[(index + 1) % events.length]]);
  return [
    ...Object.values(ENVELOPES).flatMap(({ wrap }) => pairs.flatMap(wrap)),
    ...events.flatMap((event) => [event, event, event, event, JSON.stringify(event, null, 1)]),
    ...events.flatMap((event) => stripBodies(toBytes(event)).events),
  ].map(toBytes);
}

export function mutate(record, below) {
  for (let edits = 1 + below(3); edits > 0; edits--) {
    let at = below(record.length + 1);
    // Half of the edits go where a key or a value starts, since few others leave the JSON valid.
    if (below(2)) at = record.indexOf('{,:'[below(3)], at) + 1;
    const splice = (removed, inserted) =>
      Buffer.concat([record.subarray(0, at), inserted, record.subarray(at + removed)]);
    const elsewhere = below(record.length + 1);
    const token = TOKENS[below(TOKENS.length)];
    const valueLength = /^(?:"[^"]*"|\d+)/.exec(record.toString('latin1', at, at + 200))?.[0].length ?? 0;
    record = [
      () => record.subarray(0, at),
      () => splice(1 + below(8), Buffer.alloc(0)),
      () => splice(1, Buffer.of(below(256))),
      () => splice(1, Buffer.of(0x30 + below(10))),
      () => splice(0, token),
      () => splice(0, token),
      () => splice(valueLength, token),
      () => splice(valueLength, Buffer.from(`"${token}${TOKENS[below(TOKENS.length)]}"`)),
      () => splice(0, record.subarray(elsewhere, elsewhere + below(60))),
    ][below(9)]();
  }
  return record;
}
