import { type Anomaly, productOf } from '@loopwatch/core';
import { shortHash } from '../incidents/cause';

type Found = Pick<Anomaly, 'detector' | 'cluster' | 'firstSeen' | 'lastSeen' | 'summary' | 'remedy'> &
  Partial<Anomaly>;

/** An anomaly found by comparing clusters. It has no history: it is listed for as long as it holds. */
export function fleetAnomaly(found: Found): Anomaly {
  return {
    id: shortHash(found.detector, found.cluster, found.users, found.agents?.map(productOf)),
    severity: 'warning',
    state: 'open',
    users: [],
    agents: [],
    verbs: [],
    resources: [],
    namespaces: [],
    objects: 0,
    requests: 0,
    periodSeconds: null,
    openedAt: found.firstSeen,
    resolvedAt: null,
    quietSeconds: 0,
    kind: '',
    cost: { requestsPerDay: 0, auditBytesPerDay: 0, share: 0 },
    timeline: { start: found.firstSeen, counts: [] },
    ...found,
    evidence: { auditIds: [], exampleObjects: [], pods: [], ...found.evidence },
  };
}
