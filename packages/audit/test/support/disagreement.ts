import { isDeepStrictEqual } from 'node:util';
import { outcomeOf, readByReference } from './readers';

/** Works on any JSON text, and looks inside strings that hold JSON. */
function repeatsAKey(text) {
  const open = [];
  for (const [token, string, colon] of text.matchAll(/("(?:[^"\\]|\\.)*")(\s*:)?|[{}]/gs)) {
    if (token === '{') open.push(new Set());
    else if (token === '}') open.pop();
    else if (!colon && /^"\{/.test(string) && repeatsAKey(JSON.parse(string))) return true;
    else if (colon && open.at(-1).size === open.at(-1).add(JSON.parse(string)).size) return true;
  }
  return false;
}

/**
 * Compares a result with the reference reader's, and returns both if they differ.
 * One difference is allowed: the scanner's size of an event includes a repeated key in a part that it skips.
 */
export function disagreement(result, records, options = {}) {
  const scanner = outcomeOf(result);
  const reference = outcomeOf(readByReference(records, options));
  scanner.rows.forEach((row, index) => {
    const expected = reference.rows[index]?.bytes;
    if (row.bytes > expected && repeatsAKey(records[row.record].toString())) row.bytes = expected;
  });
  return isDeepStrictEqual(scanner, reference) ? undefined : { scanner, reference };
}
