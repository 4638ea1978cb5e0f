import fc from 'fast-check';
import { nameSeries, renamer, seriesFromId } from '../src';

const text = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('', '"', '","', '\\', ']', '\ud800'));
const fields = fc.record({ user: text, namespace: text, name: text, fieldManager: text, code: fc.nat(599) });

test('a renamed series is the one that would have been named afresh', () => {
  fc.assert(
    fc.property(fields, text, (some, name) => {
      expect(renamer(nameSeries(some).key)(name)).toEqual(nameSeries({ ...some, name }));
    }),
    { seed: 1 },
  );
});

test('a series is read back from its id', () => {
  fc.assert(
    fc.property(fields, (some) => {
      const series = nameSeries(some);
      expect(seriesFromId(series.id).key).toEqual(series.key);
    }),
    { seed: 1 },
  );
});
