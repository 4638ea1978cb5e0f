/* eslint-disable no-restricted-imports -- A rule shares the matcher of `top`, which plugins do not get. */
import {
  type Activity,
  defineDetector,
  type Detector,
  matchTest,
  MINUTE,
  patternsOf,
  patternsSchema,
  refuseImpossibleValues,
  SECOND,
  type Series,
  seriesKey,
  type View,
  z,
} from '@loopwatch/core';
import { nameTest, parseDuration, SERIES_FIELD_NAMES, SERIES_FIELDS } from '@loopwatch/core/query';
import { gather, least } from '@loopwatch/core/rules';

const millisecondsOf = (given?: z.output<typeof patternsSchema>) =>
  given === undefined ? undefined : parseDuration(String(given));

const match = z
  .partialRecord(z.enum([...SERIES_FIELD_NAMES, 'cluster', 'minDuration', 'maxDuration']), patternsSchema)
  .superRefine(refuseImpossibleValues)
  .superRefine((given, context) => {
    for (const name of ['minDuration', 'maxDuration'] as const) {
      try {
        millisecondsOf(given[name]);
      } catch {
        context.addIssue({ code: 'custom', path: [name], message: 'must be a duration such as 500ms or 2s' });
      }
    }
  });

const PLACEHOLDER = /\{(\w+)\}/g;

export const ruleSchema = z
  .strictObject({
    name: z
      .string()
      .regex(/^[a-z][a-z0-9]*(-[a-z0-9]+)*$/, 'must be lower-case words joined by hyphens')
      .describe("The anomaly's `detector`."),
    match: match
      .default({})
      .describe('The requests to count, by field, `cluster`, `minDuration` and `maxDuration`, as in `top`.'),
    groupBy: z
      .array(z.enum([...SERIES_FIELD_NAMES, 'cluster', 'duration']))
      .default(['user'])
      .describe('Each combination of these fields is counted apart.'),
    windowMinutes: z.int().min(1).max(1440).default(10).describe('The sliding window, at most the horizon.'),
    threshold: z.int().min(1).describe('The rule fires at this many requests in the window.'),
    severity: z.enum(['info', 'warning', 'critical']).default('warning'),
    summary: z
      .string()
      .min(1)
      .optional()
      .describe(
        'What happened, in one sentence. `{requests}` and each `{FIELD}` of `groupBy` are filled in.',
      ),
    remedy: z.string().default('Find out why this client makes these calls.'),
    runbook: z
      .url({ protocol: /^https?$/ })
      .optional()
      .describe('A link that reports and alerts show beside the remedy.'),
  })
  .superRefine(({ summary = '', groupBy }, context) => {
    const known: string[] = ['requests', ...groupBy];
    for (const [placeholder, name] of summary.matchAll(PLACEHOLDER)) {
      if (known.includes(name!)) continue;
      const message = `${placeholder} is neither {requests} nor a field of groupBy`;
      context.addIssue({ code: 'custom', path: ['summary'], message });
    }
  });
type Rule = z.output<typeof ruleSchema>;

const DURATION_BANDS = [
  { name: 'under 100ms', below: 100 },
  { name: '100ms to 1s', below: SECOND },
  { name: '1s to 10s', below: 10 * SECOND },
  { name: '10s or more', below: Infinity },
];
const CALL_FIELDS = ['verb', 'group', 'subresource'];

interface Group {
  readonly fieldValue: (field: Rule['groupBy'][number]) => string;
  readonly series: Series[];
  requests: number;
}

/** A series' matching requests since `from`, by band of duration where the rule groups by it. */
function counterFor({ match, groupBy }: Rule): (series: Series, from: number) => Iterable<[string, number]> {
  const [shortest, longest] = [match.minDuration, match.maxDuration].map(millisecondsOf);
  const hasBands = groupBy.includes('duration');
  if (!hasBands && shortest === undefined && longest === undefined) {
    return (series, from) => [['', series.countSince(from)]];
  }
  return (series, from) => {
    // Only the latest requests keep their duration, and in a busier series they stand for the rest.
    const sample = series.recent().filter(({ time }) => time >= from);
    const weight = series.countSince(from) / sample.length;
    const counts = new Map<string, number>();
    for (const { duration } of sample) {
      const isOpenWatch = duration === 0 && series.key.verb === 'watch';
      if (isOpenWatch || duration < (shortest ?? 0) || duration > (longest ?? Infinity)) continue;
      const band = hasBands ? DURATION_BANDS.find(({ below }) => duration < below)!.name : '';
      counts.set(band, (counts.get(band) ?? 0) + weight);
    }
    return counts;
  };
}

/** Each series is tested once, though it is asked about every minute, and most are ruled out by their call. */
function selectorFor({ match }: Rule) {
  const isMatch = matchTest(match);
  const isCall = matchTest(
    Object.fromEntries(Object.entries(match).filter(([name]) => CALL_FIELDS.includes(name))),
  );
  const known = new WeakMap<Series | Activity, boolean>();
  const ask = (subject: Series | Activity, test: () => boolean) =>
    known.get(subject) ?? known.set(subject, test()).get(subject)!;
  return {
    mayMatch: (activity: Activity) => ask(activity, () => isCall(seriesKey(activity))),
    matches: (series: Series) => ask(series, () => isMatch(series.key)),
  };
}

function summaryOf({ summary, groupBy, windowMinutes, threshold }: Rule, name: string, group: Group): string {
  const requests = String(Math.round(group.requests));
  if (summary === undefined)
    return `${requests} matching requests in ${windowMinutes} min${name && ` for ${name}`}; the rule's threshold is ${threshold}.`;
  return summary.replace(PLACEHOLDER, (_, placeholder) => {
    const field = groupBy.find((one) => one === placeholder);
    return field ? group.fieldValue(field) || '(none)' : requests;
  });
}

/** Makes a detector of a declarative rule. */
export function ruleDetector(rule: Rule): Detector {
  const isCluster = nameTest('cluster', patternsOf(rule.match.cluster));
  const { mayMatch, matches } = selectorFor(rule);
  const countIn = counterFor(rule);

  function groupsOf(
    activities: readonly Activity[],
    seriesOf: (activity: Activity) => readonly Series[],
    view: View,
  ) {
    const from = view.now - rule.windowMinutes * MINUTE;
    const groups = new Map<string, Group>();
    for (const series of gather(
      activities.filter((one) => one.lastSeen >= from && mayMatch(one)),
      seriesOf,
    )) {
      if (series.lastSeen < from || !matches(series)) continue;
      for (const [band, requests] of countIn(series, from)) {
        const fieldValue = (field: Rule['groupBy'][number]) =>
          field === 'cluster' ? view.cluster : field === 'duration' ? band : SERIES_FIELDS[field](series.key);
        const name = rule.groupBy.map((field) => `${field}=${fieldValue(field)}`).join(', ');
        const group =
          groups.get(name) ?? groups.set(name, { fieldValue, series: [], requests: 0 }).get(name)!;
        group.series.push(series);
        group.requests += requests;
      }
    }
    return groups;
  }

  return defineDetector({
    name: rule.name,
    options: z.strictObject({}),
    about: () => ({ standsAlone: true }),
    *detect(view) {
      if (!isCluster(view.cluster)) return;
      const changed = groupsOf(view.changed, (activity) => activity.changed, view);
      if (changed.size === 0) return;
      const activities = gather(view.clients, (client) => client.activities);
      for (const [name, group] of groupsOf(activities, (activity) => activity.series, view)) {
        const requests = Math.round(group.requests);
        if (!changed.has(name) || requests < rule.threshold) continue;
        const firstRequest = least(group.series, (one) => one.runStart(Infinity));
        yield {
          key: name,
          severity: rule.severity,
          series: group.series,
          since: Math.max(firstRequest, view.now - rule.windowMinutes * MINUTE),
          summary: summaryOf(rule, name, group),
          remedy: rule.remedy,
          evidence: {
            requestsInWindow: requests,
            threshold: rule.threshold,
            ...(rule.runbook && { runbook: rule.runbook }),
          },
        };
      }
    },
  });
}
