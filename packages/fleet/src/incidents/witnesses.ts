import { productOf } from '@loopwatch/core';
import { distinct, groupBy, remembered } from '../collections';
import type { ReportedAnomaly, ReportedCluster, SplitGroup } from '../types';
import { hiddenBy } from '../visibility';
import { portableUsers } from './cause';
import type { Census } from './census';
import { programsOf } from './client';

/** A log shows that a fault is absent if it is this long, or about as long as one that shows it present. */
const ENOUGH_MINUTES = 8;

/** Clusters by property, such as `version`, and then by its value. */
export type Tally = Map<string, Map<string, SplitGroup>>;

/** The clusters that run a client and would show its fault, each with the client's version there. */
interface Peers {
  readonly agents: ReadonlyMap<string, string | undefined>;
  readonly tally: Tally;
}

function onlyValue(values: readonly string[]): string | undefined {
  return values.every((value) => value === values[0]) ? values[0] : undefined;
}

function add(
  tally: Tally,
  cluster: ReportedCluster,
  agent: string | undefined,
  affected: number,
  total: number,
) {
  const count = (by: string, value: string | null | undefined) => {
    if (!value) return;
    const groups = remembered(tally, by, () => new Map<string, SplitGroup>());
    const before = groups.get(value) ?? { affected: 0, total: 0 };
    groups.set(value, { value, affected: before.affected + affected, total: before.total + total });
  };
  count('version', cluster.version);
  count('client-version', agent);
  for (const [name, value] of Object.entries(cluster.labels)) count(`label:${name}`, value);
}

/** Counts the clusters that have a fault and those that could. Faults of one client share the second count. */
export class Witnesses {
  private readonly peers = new Map<string, Peers>();

  constructor(private readonly census: Census) {}

  /** `active` are the incident's anomalies that count as affected, and `members` are all of them. */
  tally(
    example: ReportedAnomaly,
    active: readonly ReportedAnomaly[],
    members: readonly ReportedAnomaly[],
  ): Tally {
    const peers = this.peersOf(example);
    const tally: Tally = new Map([...peers.tally].map(([by, groups]) => [by, new Map(groups)]));
    const affected = groupBy(active, ({ cluster }) => cluster);
    for (const name of new Set(members.map(({ cluster }) => cluster))) {
      const cluster = this.census.sites.get(name)?.cluster;
      if (cluster === undefined) continue;
      const latestAgent = peers.agents.get(name);
      if (peers.agents.has(name)) add(tally, cluster, latestAgent, 0, -1);
      const faults = affected.get(name);
      // A fault that outlived an upgrade lists both versions.
      const agent = onlyValue(faults?.flatMap(({ agents }) => agents) ?? []) ?? latestAgent;
      add(tally, cluster, agent, faults ? 1 : 0, 1);
    }
    return tally;
  }

  private peersOf(example: ReportedAnomaly): Peers {
    const users = portableUsers(example);
    const programs = programsOf(example.users, example.agents);
    const products = distinct(example.agents.map(productOf));
    const shownIn = (this.census.sites.get(example.cluster)?.logSeconds ?? Infinity) / 60;
    const minutes = Math.min(ENOUGH_MINUTES, Math.floor(shownIn) - 1);
    return remembered(this.peers, JSON.stringify([users, programs, products, example.verbs, minutes]), () => {
      const installs = groupBy(
        users
          .flatMap((user) => this.census.installs.get(user) ?? [])
          .filter(
            ({ client }) => !client.program || programs.length === 0 || programs.includes(client.program),
          ),
        ({ site }) => site.cluster.name,
      );
      const peers = { agents: new Map<string, string | undefined>(), tally: new Map() as Tally };
      for (const { cluster, logSeconds } of this.census.sites.values()) {
        const here = installs.get(cluster.name) ?? [];
        if (here.length === 0 && users.length > 0) continue;
        if (logSeconds < minutes * 60 || hiddenBy(example, cluster).length > 0) continue;
        const agent = onlyValue(
          here.filter(({ client }) => products.includes(client.product)).map(({ client }) => client.agent),
        );
        peers.agents.set(cluster.name, agent);
        add(peers.tally, cluster, agent, 0, 1);
      }
      return peers;
    });
  }
}
