import type { ClientSummary } from '@loopwatch/core';
import { groupBy } from '../collections';
import type { ReportedCluster } from '../types';
import { portableUser, programsOf } from './client';

/** One client in one cluster. */
export interface Install extends ClientSummary {
  readonly cluster: ReportedCluster;
  readonly portableUser: string;
  /** Empty where the user's name says which program it is, or the agent does not. */
  readonly program: string;
}

/** Where each client runs, by its portable user name. */
export type Census = ReadonlyMap<string, readonly Install[]>;

export function takeCensus(clusters: readonly ReportedCluster[]): Census {
  // A fleet runs the same few clients everywhere, so the names of each are worked out once.
  const known = new Map<string, Pick<Install, 'portableUser' | 'program'>>();
  const installs = clusters.flatMap((cluster) =>
    cluster.clients.map(({ user, agent, requestsPerMinute }): Install => {
      const key = `${user}\n${agent}`;
      const names = known.get(key) ?? {
        portableUser: portableUser(user, [agent]),
        program: programsOf([user], [agent]).join(),
      };
      known.set(key, names);
      return {
        user,
        agent,
        requestsPerMinute,
        cluster,
        portableUser: names.portableUser,
        program: names.program,
      };
    }),
  );
  return groupBy(installs, (install) => install.portableUser);
}
