import type { Finding, Pass } from '../detector/detector';
import type { Activity, Client, Series, View } from '../detector/view';
import { periodOf } from '../features/cadence';
import { clientOf } from '../features/callers';
import { allActivities } from '../features/calls';
import { gather, greatest, groupBy, least } from '../features/lists';
import type { Case, Cases, Rule } from './rule';

const NO_GROUP: readonly Series[] = [];

export const reads = (rule: Rule, activity: Activity) =>
  (rule.clients?.includes(activity.client.class) ?? true) && rule.calls(activity);

export const gapOf = ({ longestGap, period = 0 }: Case) => longestGap ?? period;

export function totalOf<Found extends Case>(cases: readonly Found[]): Cases<Found> {
  const series = cases.length === 1 ? cases[0]!.series : [...new Set(gather(cases, (one) => one.series))];
  return { cases, series, since: least(cases, (one) => one.since), ...periodOf(cases) };
}

/** One rule's work in one minute. It judges each group at most once. */
export class Judgement {
  /** By the object, activity, client or view that they are drawn from, and then by what their series share. */
  private readonly groups = new Map<unknown, Map<unknown, Series[]>>();
  private readonly verdicts = new Map<readonly Series[], Case | undefined>();

  constructor(
    readonly rule: Rule,
    private readonly view: View,
    private readonly options: unknown,
    private readonly memory: unknown,
    private readonly pass: Pass,
  ) {}

  /** The case that a series is part of, if any. */
  caseOf(series: Series): Case | undefined {
    if (!this.isRead(series)) return undefined;
    const { rule, verdicts } = this;
    const group = this.groupOf(series);
    if (group.length === 0 || verdicts.has(group)) return verdicts.get(group);
    const found = this.isExcused(group) ? undefined : rule.judge(group, this.view, this.options, this.memory);
    verdicts.set(group, found);
    return found;
  }

  keyOf(found: Case): string {
    return this.rule.key?.(found, this.memory) ?? clientOf(found.series[0]!).id;
  }

  /** Judges what these clients have done lately, in this minute or not. */
  widen(clients: Iterable<Client>, since: number): void {
    for (const { activities } of clients) {
      for (const activity of activities) {
        if (activity.lastSeen < since || !reads(this.rule, activity)) continue;
        for (const series of this.seriesOf(activity)) if (series.lastSeen >= since) this.caseOf(series);
      }
    }
  }

  casesByKey(): Map<string, Case[]> {
    const all = [...this.verdicts.values()].filter((found) => found !== undefined);
    return groupBy(all, (found) => this.keyOf(found));
  }

  findingOf(key: string, cases: readonly Case[]): Finding | undefined {
    const total = totalOf(cases);
    const words = this.rule.words(total, this.view, this.options, this.memory);
    const { series, since, period } = total;
    const longestGap = greatest(cases, gapOf);
    return words && { key, kind: this.rule.kind, series, since, period, longestGap, ...words };
  }

  private isRead(series: Series): boolean {
    return (this.rule.series?.(series) ?? true) && !this.pass.isDeclared(series);
  }

  /** A restart leaves idle series behind, so it is the latest that must fit a row. */
  private isExcused(group: readonly Series[]): boolean {
    const { excusedBy } = this.rule;
    if (excusedBy === undefined) return false;
    const lastSeen = greatest(group, (one) => one.lastSeen);
    const fits = (series: Series) => excusedBy.includes(this.view.normalShapeOf(series)?.name ?? '');
    return group.every((series) => series.lastSeen < lastSeen || fits(series));
  }

  private groupOf(series: Series): readonly Series[] {
    const { rule } = this;
    const source = this.sourceOf(series);
    let groups = this.groups.get(source);
    if (groups === undefined) {
      const members = this.poolOf(series).filter((one) => this.isRead(one));
      this.groups.set(source, (groups = groupBy(members, (one) => rule.groupBy?.(one))));
    }
    return groups.get(rule.groupBy?.(series)) ?? NO_GROUP;
  }

  private sourceOf(series: Series): unknown {
    const { within } = this.rule;
    if (within === 'object') return series.object;
    if (within === 'activity') return series.activity;
    return within === 'client' ? series.activity.client : this.view;
  }

  private seriesOf(activity: Activity): readonly Series[] {
    return this.rule.pool?.(activity, this.view) ?? activity.series;
  }

  private poolOf({ activity, object }: Series): readonly Series[] {
    const { rule, view } = this;
    if (rule.within === 'activity') return this.seriesOf(activity);
    if (rule.within === 'object')
      return object?.writes.filter((one) => one.activity === activity || reads(rule, one.activity)) ?? [];
    const activities = rule.within === 'client' ? activity.client.activities : allActivities(view);
    return gather(activities, (one) => (reads(rule, one) ? this.seriesOf(one) : NO_GROUP));
  }
}
