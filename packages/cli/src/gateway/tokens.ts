import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { digestOf } from '../serve/credentials';

const SHORTEST_TOKEN = 16;

export interface Tokens {
  /** By the digest of a token. */
  readonly clusters: ReadonlyMap<string, string>;
  /** Tokens that were left out. One cluster's bad file must not keep another's token from being revoked. */
  readonly problems: readonly string[];
}

/** Each file is named after a cluster. Several tokens in one file let a cluster change its token without a gap. */
export function readTokens(folder: string): Tokens {
  const clusters = new Map<string, string>();
  const problems: string[] = [];
  const shared = new Set<string>();
  // A mounted Secret keeps its data in hidden folders, and links to it.
  const files = readdirSync(folder, { withFileTypes: true }).filter(
    (entry) => !entry.name.startsWith('.') && !entry.isDirectory(),
  );
  for (const { name } of files) {
    const tokens = readFileSync(join(folder, name), 'utf8').trim().split(/\s+/);
    for (const token of tokens) {
      const digest = digestOf(token);
      const owner = clusters.get(digest) ?? name;
      if (token.length < SHORTEST_TOKEN) {
        problems.push(`a token of ${name} is shorter than ${SHORTEST_TOKEN} characters`);
      } else if (owner !== name) {
        problems.push(`${owner} and ${name} have the same token`);
        shared.add(digest);
      } else {
        clusters.set(digest, name);
      }
    }
  }
  for (const digest of shared) clusters.delete(digest);
  return { clusters, problems };
}
