/** Small steps waste little in a fleet of small clusters, and copying typed arrays is quick. */
const GROWTH = 1.25;

type Column = Uint8Array | Int32Array | Float64Array;

/** The column itself if it has room for `length` values, or else a longer copy. */
export function withRoom<Values extends Column>(column: Values, length: number): Values {
  if (length <= column.length) return column;
  const Type = column.constructor as new (length: number) => Values;
  const longer = new Type(Math.max(length, Math.ceil(column.length * GROWTH)));
  longer.set(column);
  return longer;
}
