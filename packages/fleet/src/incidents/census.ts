import type { ClientSummary } from '@loopwatch/core';
import { groupBy } from '../collections';
import type { ReportedCluster } from '../types';
import { portableUser } from './client';

/** One client in one cluster. */
export interface Install extends ClientSummary {
  readonly cluster: ReportedCluster;
}

/** Where each client runs, by its portable name. */
export type Census = ReadonlyMap<string, readonly Install[]>;

export function takeCensus(clusters: readonly ReportedCluster[]): Census {
  const installs = clusters.flatMap((cluster) => cluster.clients.map((client) => ({ ...client, cluster })));
  // A fleet runs the same few clients everywhere, so each name is worked out once.
  const names = new Map<string, string>();
  return groupBy(installs, ({ user, agent }) => {
    const key = `${user}\n${agent}`;
    const name = names.get(key) ?? portableUser(user, [agent]);
    names.set(key, name);
    return name;
  });
}
