/**
 * Makes copies that have all these fields, in this order. V8 reads a field far quicker where every object has
 * one layout, and the engine reads those of rules and rows for every series in every minute.
 */
export function laidOutAlike<Shape extends object>(...fields: (keyof Shape)[]): (given: Shape) => Shape {
  return (given) => Object.fromEntries(fields.map((field) => [field, given[field]])) as Shape;
}
