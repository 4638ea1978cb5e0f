// What the shippers of a small fleet send, and when. Each seed draws its own mix of the time cases.
import type { Random } from './random';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
/** An hour ends early in the traffic. */
export const START = Date.parse('2026-03-02T10:50:00Z');
const OPERATOR = 'system:serviceaccount:apps:operator';

export interface Shipment {
  at: number;
  cluster: string;
  text: string;
  stream?: string;
}

export function auditEvent(id: string, time: number, fields: Record<string, unknown> = {}) {
  const {
    user = OPERATOR,
    verb = 'get',
    code = 200,
    stage = 'ResponseComplete',
    took = 3,
    ...object
  } = fields;
  const objectRef = { resource: 'configmaps', namespace: 'apps', apiVersion: 'v1', ...object };
  return {
    kind: 'Event',
    apiVersion: 'audit.k8s.io/v1',
    level: 'Metadata',
    auditID: id,
    stage,
    requestURI: `/api/v1/${objectRef.resource}`,
    verb,
    user: { username: user },
    userAgent: 'operator/v1.0.0',
    objectRef,
    responseStatus: { code },
    requestReceivedTimestamp: new Date(time).toISOString(),
    stageTimestamp: new Date(time + (took as number)).toISOString(),
    annotations: { 'authorization.k8s.io/decision': code === 403 ? 'forbid' : 'allow' },
  };
}

/** Events with the time at which each is logged. */
function clusterLog(random: Random, minutes: number, { behind, skew, hasStray }) {
  const log: { at: number; event: object }[] = [];
  let requests = 0;
  const newId = () => `00000000-0000-4000-8000-${String(requests++).padStart(12, '0')}`;
  const repeat = (from: number, to: number, seconds: number, fields: object, offset = 0) => {
    for (
      let at = START + from * MINUTE;
      at < START + Math.min(to, minutes) * MINUTE;
      at += seconds * SECOND
    ) {
      const logged = at + random.between(0, 900);
      log.push({ at: logged, event: auditEvent(newId(), logged - behind + offset, { ...fields }) });
    }
  };
  const sometime = () => random.between(0, minutes - 8);

  repeat(0, minutes, 20, { user: 'system:kube-scheduler', name: 'heartbeat' });
  const [loop, denial, watch] = [sometime(), sometime(), sometime()];
  repeat(loop, loop + random.between(6, 12), 12, { verb: 'update', name: 'state', resourceVersion: '7' });
  repeat(denial, denial + random.between(7, 14), 20, { verb: 'list', resource: 'pods', code: 403 });
  if (skew) repeat(0, minutes, 25, { user: 'system:kube-controller-manager', name: 'skewed' }, skew);

  const [id, opened, took] = [newId(), START + watch * MINUTE, 6 * MINUTE];
  const watching = { verb: 'watch', resource: 'events', namespace: undefined };
  log.push({ at: opened, event: auditEvent(id, opened - behind, { ...watching, stage: 'ResponseStarted' }) });
  log.push({ at: opened + took, event: auditEvent(id, opened - behind, { ...watching, took }) });
  if (hasStray)
    log.push({ at: START + sometime() * MINUTE, event: auditEvent(newId(), START + 400 * 1440 * MINUTE) });
  return log.sort((a, b) => a.at - b.at);
}

/** Two API servers share the calls. For some minutes the second's log is lost, or is held up. */
function inTwoStreams(random: Random, shipments: readonly Shipment[], isPunctual: boolean): Shipment[] {
  const from = START + random.between(6, 12) * MINUTE;
  const to = from + random.between(5, 10) * MINUTE;
  const isLost = isPunctual || random.chance(0.5);
  return shipments.flatMap((shipment, index) => {
    if (index % 2 === 0) return { ...shipment, stream: 'a' };
    if (shipment.at < from || shipment.at >= to) return { ...shipment, stream: 'b' };
    return isLost ? [] : { ...shipment, stream: 'b', at: to };
  });
}

export function drawTraffic(random: Random, isPunctual = false): Shipment[] {
  // Mostly short, and sometimes longer than the horizon, so that replays start in the middle of the log.
  const minutes = random.chance(0.25) ? random.between(35, 50) : random.between(12, 20);
  // A file sent in one go: its timestamps say little, and its clusters' clocks race.
  const isBurst = random.chance(0.25);
  const shipments: Shipment[] = [];
  for (const cluster of ['east', 'west'].slice(0, random.between(1, 2))) {
    const behind = isBurst || random.chance(0.3) ? random.between(3, 9) * 60 * MINUTE : 0;
    const skew = behind === 0 && !isPunctual && random.chance(0.4) ? random.between(4, 15) * MINUTE : 0;
    const log = clusterLog(random, minutes, { behind, skew, hasStray: random.chance(0.3) });
    // The shipper stops for longer than the horizon, and then carries on from where it was.
    const stopsAt = behind > 0 && random.chance(0.25) ? random.between(0, log.length) : Infinity;
    const own: Shipment[] = [];
    for (let index = 0; index < log.length;) {
      const batch = log.slice(index, (index += random.chance(0.2) ? random.between(2, 3) : 1));
      const items = batch.map(({ event }) => event);
      const value =
        items.length === 1 ? items[0] : { kind: 'EventList', apiVersion: 'audit.k8s.io/v1', items };
      const logged = isBurst ? START + Math.floor((batch.at(-1).at - START) / 500) : batch.at(-1).at;
      own.push({ at: logged + (index > stopsAt ? 50 * MINUTE : 0), cluster, text: JSON.stringify(value) });
      if (random.chance(0.02))
        own.push({ ...own.at(-1), text: random.pick(['{"cut', 'plain text', '{"other":"log"}']) });
    }
    // A fifth of the records take a slower way.
    const lateBy =
      !isPunctual && !isBurst && stopsAt === Infinity && random.chance(0.3)
        ? random.between(3, 14) * MINUTE
        : 0;
    for (const shipment of own)
      if (lateBy > 0 && random.chance(0.2)) shipment.at += random.between(0, lateBy);
    own.sort((a, b) => a.at - b.at);
    if (random.chance(0.3)) {
      const fileEnd = random.between(1, own.length);
      const file = own.slice(Math.max(fileEnd - 40, 0), fileEnd);
      own.push(...file.map((shipment) => ({ ...shipment, at: file.at(-1).at + 1 })));
    }
    shipments.push(...own);
  }
  const sent = random.chance(0.3) ? inTwoStreams(random, shipments, isPunctual) : shipments;
  return sent.sort((a, b) => a.at - b.at);
}
