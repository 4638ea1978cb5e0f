import type { Anomaly } from '@loopwatch/core';
import { median } from '../collections';
import type { FleetMember } from '../types';
import { fleetAnomaly } from './fleet-anomaly';

interface Log {
  readonly name: string;
  readonly start: number;
  readonly end: number;
  readonly heardAt: number | undefined;
}

/** Live, arrival decides: a cluster that is hours behind is still heard, and a dead pipeline hears nobody. */
function heardSince(heardAt: number, logs: readonly Log[], silence: number): Log[] {
  return logs.filter((other) => other.heardAt !== undefined && other.heardAt - heardAt >= silence);
}

/**
 * Files are collected on different days and cut to different lengths. One has fallen silent only if most of
 * the logs that were running beside it go on, for longer, to a common end.
 */
function outlasting(log: Log, logs: readonly Log[], silence: number): Log[] {
  const beside = logs.filter((other) => other !== log && other.start <= log.end && other.end >= log.start);
  const longer = beside.filter(
    ({ start, end }) => end - log.end >= silence && end - start - (log.end - log.start) >= silence / 2,
  );
  const commonEnd = median(longer.map(({ end }) => end));
  const together = longer.filter(({ end }) => Math.abs(end - commonEnd) <= 60_000);
  return together.length >= 2 && together.length > beside.length / 2 ? together : [];
}

export function findSilentClusters(members: readonly FleetMember[], silentAfterMinutes: number): Anomaly[] {
  const silence = silentAfterMinutes * 60_000;
  const logs = members.flatMap(({ cluster: { name, firstSeen, lastSeen }, heardAt }): Log[] => {
    if (firstSeen === null || lastSeen === null) return [];
    const heard = heardAt === undefined ? undefined : Date.parse(heardAt);
    return [{ name, start: Date.parse(firstSeen), end: Date.parse(lastSeen), heardAt: heard }];
  });
  return logs.flatMap((log) => {
    const others =
      log.heardAt === undefined ? outlasting(log, logs, silence) : heardSince(log.heardAt, logs, silence);
    if (others.length === 0) return [];
    const lastEvent = new Date(log.end).toISOString();
    return fleetAnomaly({
      detector: 'cluster-silent',
      cluster: log.name,
      firstSeen: lastEvent,
      lastSeen: lastEvent,
      summary: `${log.name} has sent no audit event since ${lastEvent}, while other clusters go on.`,
      remedy:
        "Check the cluster's API server, its audit backend and its log shipper. Its open anomalies stay " +
        'open until it is heard again. If the cluster is gone, set `retired: true` for it under ' +
        '`fleet.clusters` in the configuration.',
      evidence: { clustersStillSending: others.length },
    });
  });
}
