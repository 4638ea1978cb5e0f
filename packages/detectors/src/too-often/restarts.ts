import {
  type Activity,
  type Client,
  MINUTE,
  SECOND,
  type Series,
  Trait,
  type View,
} from '@loopwatch/core/plugin-api';
import {
  activeSince,
  type Cadence,
  cadenceOf,
  callerOf,
  groupBy,
  has,
  isOnSchedule,
  MOST,
  PODS,
  seriesSince,
  shareFollowed,
  type Sign,
  timesOf,
  writersOf,
} from '@loopwatch/core/rules';
import type { Loop } from '../loops/round';

const FEWEST_INFORMERS = 2;
/** A program has listed and begun to watch all that it needs within this time of its start. */
const START_UP = 15 * SECOND;
/** The kubelet reports a restarted container within this time. */
const STATUS_LAG = 30 * SECOND;
/** A pod that refills its caches less often than this is not reported. */
const LONGEST_PERIOD = 20 * MINUTE;
/** Some clients list again whenever a watch times out, but not so many resources this often. */
const RAPID = { period: 2.5 * MINUTE, informers: 3 };

/** An informer's first read: a list, or a watch that begins with every object. */
export function fillsCache(series: Series): boolean {
  if (series.outcome !== 'success') return false;
  const { verb } = series.key;
  return verb === 'list'
    ? !has(series, Trait.continued)
    : verb === 'watch' && has(series, Trait.initialEvents);
}

function ownSeries(client: Client, caller: string, since: number, verb: string): Series[] {
  const activities = client.activities.filter((activity) => activity.verb === verb);
  return seriesSince(activities, since).filter((series) => callerOf(series) === caller);
}

/** Whether each round comes with the discovery that a new process does, or with news of its pod. */
function showsNewProcess({ starts, since }: Cadence, sample: Series, view: View): boolean {
  const { activity, key } = sample;
  const discovery = ownSeries(activity.client, callerOf(sample), since, 'get').filter(
    (one) => one.key.resource === '' && /^\/(api|version)/.test(one.key.name),
  );
  const kubelets = writersOf(view, PODS).filter((one) => key.pod !== '' && one.client.class === 'kubelet');
  const reports = seriesSince(kubelets, since).filter((one) => one.key.name === key.pod);
  const shortlyBefore = starts.map((time) => time - STATUS_LAG);
  return [discovery, reports].some(
    (signs) => shareFollowed(shortlyBefore, timesOf(signs), 2 * STATUS_LAG) >= MOST,
  );
}

function restartsOf(lists: readonly Series[], view: View): Loop | undefined {
  if (lists.length < FEWEST_INFORMERS) return undefined;
  const sample = lists[0]!;
  const { client } = sample.activity;
  const watches = ownSeries(client, callerOf(sample), view.now - LONGEST_PERIOD, 'watch');
  const watchesByKind = groupBy(watches, ({ key }) => key.resource);
  const isInformer = (list: Series) =>
    shareFollowed(list.recentTimes(), timesOf(watchesByKind.get(list.key.resource) ?? []), START_UP) >= MOST;
  const informers = lists.filter((list) => watchesByKind.has(list.key.resource) && isInformer(list));
  const rounds = informers.length < FEWEST_INFORMERS ? undefined : cadenceOf(informers, view.now);
  if (rounds === undefined || rounds.period > LONGEST_PERIOD || rounds.period < START_UP) return undefined;

  const startsTogether = (list: Series) => shareFollowed(rounds.starts, list.recentTimes(), START_UP) >= MOST;
  const together = informers.filter(startsTogether);
  // Where the log names no pod, the runs of a CronJob look like one caller.
  if (together.length < FEWEST_INFORMERS || (sample.key.pod === '' && isOnSchedule(rounds))) return undefined;
  const isRapid = rounds.period < RAPID.period && together.length >= RAPID.informers;
  if (!isRapid && !showsNewProcess(rounds, sample, view)) return undefined;
  return { ...rounds, series: activeSince(together, rounds.since) };
}

/** One pod fills all its caches again and again: it keeps restarting, or keeps rebuilding its informers. */
export const restarts: Sign<Loop> = {
  clients: ['controller', 'control-plane'],
  calls: ({ verb }) => verb === 'list' || verb === 'watch',
  series: (series) => series.hasAtLeast(3) && fillsCache(series),
  suspects(activity, { now }) {
    const isWatched = (other: Activity) =>
      other.verb === 'watch' && other.resource === activity.resource && other.lastSeen >= now - 2 * MINUTE;
    const mayFill = activity.verb === 'list' || activity.changedTraits & Trait.initialEvents;
    return mayFill && activity.client.activities.some(isWatched) ? activity.changedWithAtLeast(3) : [];
  },
  within: 'client',
  groupBy: callerOf,
  judge: restartsOf,
};
