import { matchesWildcard } from '@loopwatch/fleet';

/** `*` does not match a value that is absent, so that `-*` selects the requests without one. */
function fits(pattern: string, value: string): boolean {
  return value === '' ? pattern === '' : matchesWildcard(pattern, value);
}

/** Tests the spellings of one value. A pattern with a leading `-` excludes. */
export function patternTest(patterns: readonly string[]): (spellings: readonly string[]) => boolean {
  const wanted = patterns.filter((pattern) => !pattern.startsWith('-'));
  const unwanted = patterns.filter((pattern) => pattern.startsWith('-')).map((pattern) => pattern.slice(1));
  return (spellings) => {
    const matches = (pattern: string) => spellings.some((value) => fits(pattern, value));
    return (wanted.length === 0 || wanted.some(matches)) && !unwanted.some(matches);
  };
}
