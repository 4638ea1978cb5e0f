import { groupBy } from '../features/lists';
import type { NormalTraffic } from '../normal/normal-traffic';
import type { Call } from '../series/split-series';
import { ActivityCounter, ClientCounter, type GroupContext, GroupCounter } from './groups';
import type { Windows } from './window-counter';

/** As measured on Node 20, each with its place in the indexes. */
const Bytes = { activity: 330, client: 330 };
/** Groups that have lost all their series keep their counts, up to this many of the busiest. */
const MOST_EMPTY_GROUPS = 500;

/** A cluster's clients and activities. */
export class GroupIndex {
  readonly total: GroupCounter;
  readonly clients = new Map<string, ClientCounter>();
  readonly activities = new Map<string, ActivityCounter>();
  private byResource = new Map<string, ActivityCounter[]>();

  constructor(
    private readonly windows: Windows,
    private readonly cluster: GroupContext,
    private normal: NormalTraffic,
  ) {
    this.total = new GroupCounter(windows);
  }

  get bytes(): number {
    return this.activities.size * Bytes.activity + this.clients.size * Bytes.client;
  }

  get all(): GroupCounter[] {
    return [this.total, ...this.clients.values(), ...this.activities.values()];
  }

  /** Adds it if it is new. */
  activityOf(call: Call): ActivityCounter {
    let activity = this.activities.get(call.activityId);
    if (activity !== undefined) return activity;
    let client = this.clients.get(call.clientId);
    if (client === undefined)
      this.clients.set(call.clientId, (client = new ClientCounter(this.windows, this.normal, call)));
    const answers = this.normal.answersFor(call.activityId);
    activity = new ActivityCounter(this.windows, this.cluster, client, answers, call);
    this.activities.set(call.activityId, activity);
    client.held.push(activity);
    if (!this.byResource.get(activity.resource)?.push(activity))
      this.byResource.set(activity.resource, [activity]);
    return activity;
  }

  readonly activitiesOn = (resource: string): readonly ActivityCounter[] =>
    this.byResource.get(resource)?.filter((activity) => activity.isVisible) ?? [];

  /** A new config may change a client's class, and all that follows from that. */
  follow(normal: NormalTraffic): void {
    if (normal === this.normal) return;
    this.normal = normal;
    for (const client of this.clients.values()) client.class = normal.classOf(client.account, client.product);
    for (const activity of this.activities.values()) activity.answers = normal.answersFor(activity.id);
  }

  forgetMembers(): void {
    for (const activity of this.activities.values()) activity.forgetMembers();
    for (const client of this.clients.values()) client.forgetMembers();
  }

  dropEmpty(): void {
    dropEmpty(this.activities);
    for (const client of this.clients.values())
      client.held = client.held.filter(({ id }) => this.activities.has(id));
    dropEmpty(this.clients);
    this.byResource = groupBy(this.activities.values(), ({ resource }) => resource);
    this.forgetMembers();
  }
}

function dropEmpty(groups: Map<string, ActivityCounter | ClientCounter>): void {
  const busiestFirst = [...groups.values()]
    .filter(({ held }) => held.length === 0)
    .map((group) => ({ group, requests: group.countSince(-Infinity) }))
    .sort((a, b) => b.requests - a.requests);
  busiestFirst.forEach(({ group, requests }, rank) => {
    if (requests === 0 || rank >= MOST_EMPTY_GROUPS) groups.delete(group.id);
  });
}
