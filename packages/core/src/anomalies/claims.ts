import type { Client, Series } from '../detector/view';
import { addSorted } from './parties';

/** The traffic that an anomaly explains: for each `resource client`, the namespaces. */
export type Claims = Record<string, string[]>;

const EVERY_NAMESPACE = '*';
const MOST_NAMESPACES = 20;
const MOST_SUBJECTS = 100;

function subjectOf({ activity }: Series): string {
  return `${activity.group}/${activity.resource} ${activity.client.id}`;
}

export function addClaim(claims: Claims, series: Series): void {
  const subject = subjectOf(series);
  const namespaces = claims[subject];
  if (namespaces === undefined) {
    claims[subject] = [series.key.namespace];
    for (const surplus of Object.keys(claims).sort().slice(MOST_SUBJECTS)) delete claims[surplus];
  } else if (!namespaces.includes(EVERY_NAMESPACE)) {
    if (addSorted(namespaces, series.key.namespace, MOST_NAMESPACES)) claims[subject] = [EVERY_NAMESPACE];
  }
}

export function claimsSeries(claims: Claims, series: Series): boolean {
  const namespaces = claims[subjectOf(series)];
  return namespaces?.some((name) => name === EVERY_NAMESPACE || name === series.key.namespace) ?? false;
}

export function claimsClient(claims: Claims, client: Client): boolean {
  return Object.keys(claims).some((subject) => subject.slice(subject.indexOf(' ') + 1) === client.id);
}
