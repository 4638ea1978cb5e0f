import type { Activity, Client, Counter, Series, View } from '../detector/view';
import { isRewrite, seriesSince, tookEffect } from '../features/calls';
import { gather } from '../features/lists';
import { accountOf } from '../requests/identity';
import { type Heartbeat, lossOf, sampleHeartbeats } from './heartbeats';
import { covers, coversOperation, type SilentCalls, type Slice } from './slices';
import { MINUTE } from '../time';

/** A lease is renewed a thousand times an hour, so a run of lost events must be rarer than this to be no accident. */
const UNLIKELY = 1e-4;

export type Windows = Pick<View, 'now' | 'logStart' | 'total' | 'clients' | 'activitiesOn'>;

/** A cluster's windows as of one minute, in the ways that the witness looks at them. */
export class Traffic {
  readonly now: number;
  readonly start: number;
  /** The latest request. The newest minute of a log is only partly there, so silence is measured to this. */
  readonly end: number;
  readonly total: Counter;
  readonly clients: readonly Client[];
  readonly activitiesOn: Windows['activitiesOn'];
  readonly renewals: readonly Activity[];
  private sampled: readonly Heartbeat[] | undefined = undefined;
  private listed: readonly Activity[] | undefined = undefined;

  constructor({ now, logStart, total, clients, activitiesOn }: Windows) {
    this.now = now;
    this.start = logStart;
    this.end = total.lastSeen;
    this.total = total;
    this.clients = clients;
    this.activitiesOn = activitiesOn;
    this.renewals = activitiesOn('leases').filter(isRewrite);
  }

  get activities(): readonly Activity[] {
    return (this.listed ??= gather(this.clients, ({ activities }) => activities));
  }

  get heartbeats(): readonly Heartbeat[] {
    return (this.sampled ??= sampleHeartbeats(this.renewals, this.now - 5 * MINUTE));
  }

  /** Whether random loss could take this many events in a row. */
  mayLose(events: number): boolean {
    return lossOf(this.heartbeats) ** events > UNLIKELY;
  }

  /** The series of such activities on a resource that succeeded from `since` on. */
  accepted(resource: string, isWanted: (activity: Activity) => boolean, since: number): Series[] {
    return seriesSince(this.activitiesOn(resource).filter(isWanted), since).filter(tookEffect);
  }

  /** Whatever counts the requests of this user alone. The kubelets are one client, so theirs are series. */
  callsOf(user: string): readonly Counter[] {
    const account = accountOf(user);
    const clients = this.clients.filter((client) => client.account === account);
    if (account === user) return clients;
    const activities = gather(clients, (client) => client.activities);
    return gather(activities, ({ series }) => series.filter(({ key }) => key.user === user));
  }

  readonly silentCalls: SilentCalls<Series> = (slice, since) => {
    const isWhole = slice.namespace === undefined && slice.code === undefined && !slice.hasFailed;
    const isCovered = (one: Series) => covers(slice, one.key);
    const isHeard = (one: Series) => one.lastSeen > since && isCovered(one);
    const activities: Activity[] = [];
    for (const activity of this.activitiesNear(slice)) {
      if (!coversOperation(slice, activity)) continue;
      const { lastSeen } = slice.hasFailed || slice.code !== undefined ? activity.failures : activity;
      if (lastSeen > since && (isWhole || activity.series.some(isHeard))) return undefined;
      if (lastSeen > -Infinity) activities.push(activity);
    }
    return gather(activities, ({ series }) => series.filter(isCovered));
  };

  /** A short list that holds all of a slice's activities, and none of another user. */
  private activitiesNear({ user, resource }: Slice): readonly Activity[] {
    if (user !== undefined)
      return gather(
        this.clients.filter(({ account }) => account === user),
        (one) => one.activities,
      );
    return resource === undefined ? this.activities : this.activitiesOn(resource);
  }
}
