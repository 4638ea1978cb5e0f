/** Only `*` is special. Names hold `/`, `:` and `.`, to which file globs give meanings. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [prefix = '', ...inner] = pattern.split('*');
  const suffix = inner.pop();
  if (suffix === undefined) return pattern === text;
  if (!text.startsWith(prefix)) return false;
  let position = prefix.length;
  for (const part of inner) {
    const found = text.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return text.length - suffix.length >= position && text.endsWith(suffix);
}
