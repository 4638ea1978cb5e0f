import { productOf } from '@loopwatch/core';
import { remembered, sum } from '../collections';
import type { ReportedCluster } from '../types';
import { logSeconds } from '../visibility';
import { portableUser, programsOf } from './client';

/** A cluster, with the figures that every comparison needs. */
export interface Site {
  readonly cluster: ReportedCluster;
  readonly logSeconds: number;
  readonly requestsPerMinute: number;
}

/** A user with one agent. A fleet runs the same few everywhere, so each is worked out once. */
interface Client {
  readonly user: string;
  readonly agent: string;
  readonly product: string;
  readonly portableUser: string;
  /** Empty where the user's name says which program it is, or the agent does not. */
  readonly program: string;
}

export interface Install {
  readonly site: Site;
  readonly client: Client;
  readonly requestsPerMinute: number;
}

export interface Census {
  readonly sites: ReadonlyMap<string, Site>;
  /** Where each client runs, by its portable user name. */
  readonly installs: ReadonlyMap<string, readonly Install[]>;
}

function describeClient(user: string, agent: string): Client {
  const program = programsOf([user], [agent]).join();
  return { user, agent, product: productOf(agent), portableUser: portableUser(user, [agent]), program };
}

export function takeCensus(clusters: readonly ReportedCluster[]): Census {
  const sites = new Map<string, Site>();
  const installs = new Map<string, Install[]>();
  const clients = new Map<string, Map<string, Client>>();
  for (const cluster of clusters) {
    const total = sum(cluster.clients, (client) => client.requestsPerMinute);
    const site = { cluster, logSeconds: logSeconds(cluster), requestsPerMinute: total };
    sites.set(cluster.name, site);
    for (const { user, agent, requestsPerMinute } of cluster.clients) {
      const byAgent = remembered(clients, user, () => new Map<string, Client>());
      const client = remembered(byAgent, agent, () => describeClient(user, agent));
      remembered(installs, client.portableUser, () => []).push({ site, client, requestsPerMinute });
    }
  }
  return { sites, installs };
}
