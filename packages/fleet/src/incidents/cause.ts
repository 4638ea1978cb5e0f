import { createHash } from 'node:crypto';
import type { Anomaly } from '@loopwatch/core';
import { compareText, distinct, groupBy } from '../collections';
import { portableUser, programsOf, withoutGeneratedParts } from './client';

type Fault = Pick<Anomaly, 'detector' | 'kind' | 'users' | 'agents'>;

/** One client has one such fault, whichever resources it touches as it is half fixed or does more. */
const ABOUT_THE_CLIENT = new Set(['rbac-denial', 'throttled', 'rate-shift', 'fleet-outlier']);
/** Its faults lie in a namespace or a webhook. The users are often just whoever came by. */
const ABOUT_A_PLACE = 'admission-bypass';

export function shortHash(...parts: readonly unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 16);
}

export function portableUsers({ users, agents }: Fault): string[] {
  return distinct(users.map((user) => portableUser(user, agents)));
}

/** Equal for the faults of one sort by one program, in any cluster. */
export function familyOf(fault: Fault): string {
  const { detector, kind, users, agents } = fault;
  const client = detector === ABOUT_A_PLACE ? [] : [portableUsers(fault), programsOf(users, agents)];
  return JSON.stringify([detector, kind, ...client]);
}

/** What a fault is about: resources, namespaces or a webhook. */
export function subjectsOf({ detector, resources, namespaces, evidence }: Anomaly): readonly string[] {
  if (detector !== ABOUT_A_PLACE) return resources;
  if (typeof evidence.webhook === 'string') return [evidence.webhook];
  return namespaces.length > 0 ? distinct(namespaces.map(withoutGeneratedParts)) : resources;
}

function distinguishingSubjects(anomaly: Anomaly): readonly string[] {
  const subjects = ABOUT_THE_CLIENT.has(anomaly.detector) ? [] : subjectsOf(anomaly);
  return subjects.length > 0 ? subjects : [''];
}

/** For two anomalies of one family. */
export function sharesSubject(a: Anomaly, b: Anomaly): boolean {
  const subjects = distinguishingSubjects(a);
  return distinguishingSubjects(b).some((subject) => subjects.includes(subject));
}

/** Anomalies of one family have one cause if they share any of these. */
function linksOf(anomaly: Anomaly): string[] {
  const links = distinguishingSubjects(anomaly).map((subject) => `subject ${subject}`);
  // One program that opens up a namespace in each cluster is one cause, whatever the namespaces are called.
  const byWriter = anomaly.detector === ABOUT_A_PLACE && anomaly.evidence.webhook === undefined;
  return byWriter ? [...links, ...portableUsers(anomaly).map((user) => `user ${user}`)] : links;
}

/** Gives each anomaly of a family the commonest link among those that it is joined to. */
function anchorsOf(family: readonly Anomaly[]): Map<Anomaly, string> {
  const links = new Map(family.map((anomaly) => [anomaly, linksOf(anomaly)]));
  const holders = groupBy(
    family.flatMap((anomaly) => (links.get(anomaly) ?? []).map((link) => ({ link, anomaly }))),
    ({ link }) => link,
  );
  const anchors = new Map<Anomaly, string>();
  for (const [anchor] of [...holders].sort(([a, x], [b, y]) => y.length - x.length || compareText(a, b))) {
    const reached = new Set([anchor]);
    for (const link of reached) {
      for (const { anomaly } of holders.get(link) ?? []) {
        if (anchors.has(anomaly)) continue;
        anchors.set(anomaly, anchor);
        for (const next of links.get(anomaly) ?? []) reached.add(next);
      }
    }
  }
  return anchors;
}

/** Each anomaly with the id of its incident. */
export function identifyCauses(anomalies: readonly Anomaly[]): [Anomaly, string][] {
  return [...groupBy(anomalies, familyOf)].flatMap(([name, family]) =>
    [...anchorsOf(family)].map(([anomaly, anchor]): [Anomaly, string] => [anomaly, shortHash(name, anchor)]),
  );
}
