import {
  type Activity,
  DAY,
  type Finding,
  MINUTE,
  resourceName,
  type Series,
  type Severity,
  type View,
} from '@loopwatch/core/plugin-api';
import {
  type Cadence,
  cadenceOf,
  creates,
  groupBy,
  isOnSchedule,
  lastSeenOf,
  NAMESPACES,
  removalsIn,
  rule,
  seriesSince,
  type SlowRun,
  writersOf,
} from '@loopwatch/core/rules';
import { duration, isoTime } from '../words';

const JOBS = { group: 'batch', resource: 'jobs' };
const CRON_JOBS = { group: 'batch', resource: 'cronjobs' };
const MISSED_RUNS = 3;
/** A CronJob with a longer period is left to `slowSchedule`. */
const LONGEST_PERIOD = 15 * MINUTE;
/** In every time zone, an hour of a schedule begins at one of these marks. */
const HALF_HOUR = 30 * MINUTE;
const LEEWAY = MINUTE / 2;
const [FRIDAY, SATURDAY] = [5, 6];

const minuteOfDay = (time: number) => Math.floor((time % DAY) / MINUTE);

export interface MissedSchedule extends Cadence {
  /** `namespace/name` of the CronJob. */
  readonly cronJob: string;
  /** The create of its last Job. */
  readonly series: Series;
  /** The silence that shows it. */
  readonly needed: number;
}

/** A CronJob names each Job after itself and the minute for which it is due. */
export const cronJobOf = ({ key }: Series) => `${key.namespace}/${key.name.replace(/-\d+$/, '')}`;

const runsCronJobs = ({ verb, group, resource, client }: Activity) =>
  verb === 'create' && group === JOBS.group && resource === JOBS.resource && client.class === 'control-plane';

/** What was done since its last Job that may have ended a CronJob. */
function touchesOf(jobs: readonly Series[], view: View): Series[] {
  const [cronJob, lastSeen] = [cronJobOf(jobs[0]!), lastSeenOf(jobs)];
  const changes = seriesSince(
    writersOf(view, CRON_JOBS).filter((one) => one.subresource === ''),
    lastSeen,
  );
  return [
    ...changes.filter(({ key }) => `${key.namespace}/${key.name}` === cronJob || key.name === ''),
    ...removalsIn(view, NAMESPACES, '').filter(
      (one) => one.lastSeen >= lastSeen && one.key.name === jobs[0]!.key.namespace,
    ),
  ];
}

/** Whether one CronJob has missed several Jobs, although nobody touched it. */
function missedSchedule(
  jobs: readonly Series[],
  view: View,
  shortestSilence: number,
): MissedSchedule | undefined {
  const lastSeen = lastSeenOf(jobs);
  const rounds = cadenceOf(jobs, lastSeen);
  if (!rounds?.isRegular || !isOnSchedule(rounds)) return undefined;
  const needed = Math.max(shortestSilence, MISSED_RUNS * rounds.period + LEEWAY);
  if (view.now - lastSeen < needed || touchesOf(jobs, view).length > 0) return undefined;
  const series = jobs.find((one) => one.lastSeen === lastSeen)!;
  return { ...rounds, cronJob: cronJobOf(series), series, needed };
}

const nextRunIsIn = (span: number, { lastSeen, period }: { lastSeen: number; period: number }) =>
  Math.floor((lastSeen + period + LEEWAY) / span) === Math.floor(lastSeen / span);

/** Those that the horizon shows. */
export function missedSchedules(view: View, shortestSilence: number): MissedSchedule[] {
  const jobs = seriesSince(writersOf(view, JOBS).filter(runsCronJobs), -Infinity).filter(creates);
  return [...groupBy(jobs, cronJobOf)].flatMap(([id, own]) => {
    const silence = view.now - lastSeenOf(own);
    if (silence < shortestSilence || silence > (MISSED_RUNS + 1) * LONGEST_PERIOD) return [];
    const missed = missedSchedule(own, view, shortestSilence);
    // A schedule for certain hours ends where the next run would fall into another hour.
    if (missed === undefined || !nextRunIsIn(HALF_HOUR, missed)) return [];
    const { series, lastSeen: since, needed, period } = missed;
    return view.witness.doubtOf({ id, series: own, users: [series.key.user], since, needed, period })
      ? []
      : [missed];
  });
}

export function describeSchedule({ cronJob, series, period, lastSeen }: MissedSchedule): Finding {
  return {
    key: `schedule ${cronJob}`,
    kind: 'schedule',
    series: [series],
    since: lastSeen,
    lasting: true,
    culprit: { kind: 'workload', name: cronJob.slice(series.key.namespace.length + 1) },
    summary: `The CronJob ${cronJob} ran every ${duration(period)} and then stopped, although nobody changed it. The last of its ${resourceName(series.key)} is ${series.key.name}.`,
    remedy:
      'With `concurrencyPolicy: Forbid`, one Job that hangs holds back all later ones: delete it, and set `activeDeadlineSeconds`. Otherwise read the Events of the CronJob.',
    evidence: { stoppedAt: isoTime(lastSeen) },
  };
}

/** A schedule may be for certain hours or days, so a stop is only listed unless the CronJob has run through those. */
function severityOfStop({ since, lastSeen }: SlowRun, period: number): Severity {
  const mayEndWeek =
    [FRIDAY, SATURDAY].includes(new Date(lastSeen).getUTCDay()) || !nextRunIsIn(DAY, { lastSeen, period });
  return lastSeen - since > (mayEndWeek ? 7 * DAY : DAY) ? 'warning' : 'info';
}

/** The same for CronJobs that run too seldom for the horizon to hold their runs and their silence. */
export const slowSchedule = rule()({
  clients: ['control-plane'],
  calls: runsCronJobs,
  series: creates,
  within: 'activity',
  groupBy: cronJobOf,
  judge(jobs, view) {
    const missed = missedSchedule(jobs, view, 0);
    if (missed === undefined || missed.period <= LONGEST_PERIOD + LEEWAY) return undefined;
    return { series: [missed.series], since: missed.lastSeen, period: missed.period, missed };
  },
  key: ({ missed }) => `schedule ${missed.cronJob}`,
  words: ({ cases }) => describeSchedule(cases[0]!.missed),
  overHours: {
    rounds: 6,
    awaitsMore: true,
    context: touchesOf,
    weigh({ period }, run) {
      const hasPausedThen = minuteOfDay(run.endedBefore ?? NaN) === minuteOfDay(run.lastSeen);
      return hasPausedThen ? undefined : { severity: severityOfStop(run, period!) };
    },
  },
});
