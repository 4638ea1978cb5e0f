import { LIMITS } from '../limits';
import type { RejectionReason } from '../rejections';

export type Parsed = { readonly value: unknown } | RejectionReason;

const MAY_BE_JSON = /^(?:\s*[{["]|[\d.eE+-]+$|true$|false$|null$)/;

function endOfString(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

/** `JSON.parse` has no limits of its own, and what it builds can be fifty times the size of the text. */
function brokenLimit(text: string): RejectionReason | undefined {
  let depth = 0;
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = endOfString(text, at);
    else if (character === '}' || character === ']') depth--;
    else if (character === ',' || character === '{' || character === '[') {
      if (character !== ',' && ++depth > LIMITS.nesting) return 'too-deep';
      if (++values > LIMITS.recordValues) return 'too-large';
    }
  }
  return undefined;
}

export function parseJson(text: string): Parsed {
  const broken = brokenLimit(text);
  if (broken) return broken;
  // Throwing is slow, and a file of the wrong kind would do it for every line.
  if (!MAY_BE_JSON.test(text)) return 'invalid-json';
  try {
    return { value: JSON.parse(text) };
  } catch {
    return 'invalid-json';
  }
}
