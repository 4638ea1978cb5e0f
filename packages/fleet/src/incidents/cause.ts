import { createHash } from 'node:crypto';
import type { Anomaly } from '@loopwatch/core';
import { distinct } from '../collections';
import { portableUser } from './client';

export type Cause = Pick<Anomaly, 'detector' | 'kind' | 'users' | 'agents' | 'resources'>;

/** These make one anomaly per client, whose resources change as it is half fixed or does more. */
const ABOUT_THE_CLIENT = new Set(['rbac-denial', 'throttled', 'rate-shift', 'fleet-outlier']);

export function shortHash(...parts: readonly unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 16);
}

export function portableUsers({ users, agents }: Cause): string[] {
  return distinct(users.map((user) => portableUser(user, agents)));
}

/** The same for one cause in any cluster at any time. It is the id of the cause's incident. */
export function causeId(cause: Cause): string {
  const resources = ABOUT_THE_CLIENT.has(cause.detector) ? [] : cause.resources;
  return shortHash(cause.detector, cause.kind, portableUsers(cause), resources);
}
