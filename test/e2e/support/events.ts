// Small audit logs, written out as an API server would.
import { randomUUID } from 'node:crypto';

export const START = Date.parse('2026-03-01T10:00:00Z');
export const OPERATOR = 'system:serviceaccount:shop:operator';
export const AUTOSCALER = 'system:serviceaccount:shop:autoscaler';

export function event({
  second = 0,
  user = OPERATOR,
  verb = 'get',
  resource = 'configmaps',
  name = undefined as string | undefined,
  resourceVersion = undefined as string | undefined,
  code = 200,
  milliseconds = 2,
  ...others
} = {}) {
  const time = START + second * 1000;
  return {
    kind: 'Event',
    apiVersion: 'audit.k8s.io/v1',
    level: 'Metadata',
    auditID: randomUUID(),
    stage: 'ResponseComplete',
    requestURI: `/api/v1/namespaces/shop/${resource}${name ? `/${name}` : ''}`,
    verb,
    user: { username: user },
    sourceIPs: ['10.0.0.1'],
    userAgent: `${user.split(':').at(-1)}/v1.0.0`,
    objectRef: { resource, namespace: 'shop', name, apiVersion: 'v1', resourceVersion },
    responseStatus: { code },
    requestReceivedTimestamp: new Date(time).toISOString(),
    stageTimestamp: new Date(time + milliseconds).toISOString(),
    annotations: { 'authorization.k8s.io/decision': code === 403 ? 'forbid' : 'allow' },
    ...others,
  };
}

function every20Seconds(minutes: number, fields: Parameters<typeof event>[0]) {
  return Array.from({ length: minutes * 3 }, (_, index) => event({ ...fields, second: index * 20 }));
}

/** Updates that submit the same resourceVersion each time, so none changed anything. */
export const hotLoop = (minutes = 10) =>
  every20Seconds(minutes, { verb: 'update', resource: 'services', name: 'cart', resourceVersion: '7' });

export const denial = (minutes = 10) =>
  every20Seconds(minutes, { user: AUTOSCALER, verb: 'list', resource: 'pods', code: 403 });

/** Reads, failures and a lease's renewals, so that the log could show either fault. */
export const healthy = (minutes = 10) => [
  event({ user: 'alice', name: 'missing', code: 404 }),
  ...every20Seconds(minutes, { user: AUTOSCALER, name: 'settings' }),
  ...every20Seconds(minutes, {}).map((_, index) =>
    event({
      second: index * 20,
      verb: 'update',
      resource: 'leases',
      name: 'lock',
      resourceVersion: `${index + 1}`,
    }),
  ),
];

export const lines = (...events: object[][]) =>
  events
    .flat()
    .map((one) => `${JSON.stringify(one)}\n`)
    .join('');

export const eventList = (items: object[]) =>
  JSON.stringify({ kind: 'EventList', apiVersion: 'audit.k8s.io/v1', items });
