import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MINUTE, SECOND, TestDriver } from 'loopwatch';
import secretSweep from './secret-sweep';

function anomaliesAfterReading(nameOf: (round: number) => string) {
  const read = {
    user: 'system:serviceaccount:tools:backup',
    verb: 'get',
    resource: 'secrets',
    namespace: 'shop',
  };
  return new TestDriver(secretSweep)
    .repeat({ every: 5 * SECOND, during: 5 * MINUTE }, (round) => ({ ...read, name: nameOf(round) }))
    .advance(5 * MINUTE)
    .anomalies();
}

void test('60 different Secrets are one anomaly', () => {
  const objects = anomaliesAfterReading((round) => `secret-${round}`).map((anomaly) => anomaly.objects);
  assert.deepEqual(objects, [60]);
});

void test('one Secret read 60 times is none', () => {
  assert.deepEqual(
    anomaliesAfterReading(() => 'the-same'),
    [],
  );
});
