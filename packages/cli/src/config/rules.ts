import {
  defineDetector,
  type Detector,
  MINUTE,
  seriesKey,
  type Series,
  type SeriesKey,
  Trait,
  z,
} from '@loopwatch/core';
import { patternTest } from '../matching/patterns';
import { SERIES_FIELDS, type SeriesField, spellings } from '../matching/series-fields';

const field = z.enum(Object.keys(SERIES_FIELDS) as SeriesField[]);
const pattern = z.union([z.string(), z.int()]);
const match = z.partialRecord(field, z.union([pattern, z.array(pattern)]));
type Match = z.output<typeof match>;

const CLOSED_FIELDS = {
  code: 'a status code, or a class of them such as 5xx',
  outcome: 'success, denied, throttled, client-error, server-error or unknown',
};

const patternsOf = (given: Match[SeriesField] = []) => [given].flat().map(String);

/** A slip in a field with few values would give a rule that never fires, and nobody would know. */
function refuseImpossibleValues(given: Match, context: z.RefinementCtx): void {
  const answers = [
    seriesKey({ code: 403, traits: Trait.denied }),
    ...Array.from({ length: 600 }, (_, code) => seriesKey({ code })),
  ];
  for (const name of ['code', 'outcome'] as const) {
    for (const text of patternsOf(given[name])) {
      if (answers.some(keyTest(name, [text.replace(/^-/, '')]))) continue;
      context.addIssue({ code: 'custom', path: [name], message: `${text} is not ${CLOSED_FIELDS[name]}` });
    }
  }
}

export const ruleSchema = z.strictObject({
  name: z
    .string()
    .regex(/^[a-z][a-z0-9]*(-[a-z0-9]+)*$/, 'must be lower-case words joined by hyphens')
    .describe("The anomaly's `detector`."),
  match: match
    .superRefine(refuseImpossibleValues)
    .default({})
    .describe('The requests to count, by series field. The patterns are those of `top`.'),
  groupBy: z.array(field).default(['user']).describe('Each combination of these fields is counted apart.'),
  windowMinutes: z.int().min(1).max(1440).default(10).describe('The sliding window, at most the horizon.'),
  threshold: z.int().min(1).describe('The rule fires at this many requests in the window.'),
  severity: z
    .enum(['info', 'warning', 'critical'])
    .default('warning')
    .describe('The severity of its anomalies.'),
  remedy: z
    .string()
    .default('Find out why this client makes these calls.')
    .describe('What the reader should do.'),
});
type Rule = z.output<typeof ruleSchema>;

function keyTest(name: SeriesField, patterns: readonly string[]): (key: SeriesKey) => boolean {
  const matches = patternTest(patterns);
  return (key) => matches(spellings(name, SERIES_FIELDS[name](key), key));
}

/** Each series is tested once, though it is asked about every minute. */
function matcher(given: Match): (series: Series) => boolean {
  const tests = field.options
    .filter((name) => name in given)
    .map((name) => keyTest(name, patternsOf(given[name])));
  const known = new WeakMap<Series, boolean>();
  return (series) => {
    const isMatch = known.get(series) ?? tests.every((test) => test(series.key));
    known.set(series, isMatch);
    return isMatch;
  };
}

/** Makes a detector of a declarative rule. */
export function ruleDetector(rule: Rule): Detector {
  const matches = matcher(rule.match);
  const groupOf = (series: Series) =>
    rule.groupBy.map((name) => `${name}=${SERIES_FIELDS[name](series.key)}`).join(', ');

  return defineDetector({
    name: rule.name,
    options: z.strictObject({}),
    *detect(view) {
      const changed = view.changed.flatMap((activity) => activity.changed).filter(matches);
      if (changed.length === 0) return;
      const windowStart = view.now - rule.windowMinutes * MINUTE;
      const groups = new Map(changed.map((series) => [groupOf(series), [] as Series[]]));
      for (const activity of view.clients.flatMap((client) => client.activities)) {
        if (activity.lastSeen < windowStart) continue;
        for (const series of activity.series) {
          if (series.lastSeen >= windowStart && matches(series)) groups.get(groupOf(series))?.push(series);
        }
      }

      for (const [group, series] of groups) {
        const requests = series.reduce((sum, one) => sum + one.countSince(windowStart), 0);
        if (requests < rule.threshold) continue;
        const firstRequest = series.reduce((first, one) => Math.min(first, one.runStart(Infinity)), Infinity);
        yield {
          key: group,
          severity: rule.severity,
          series,
          since: Math.max(firstRequest, windowStart),
          summary: `${requests} matching requests in ${rule.windowMinutes} min${group && ` for ${group}`}; the rule's threshold is ${rule.threshold}.`,
          remedy: rule.remedy,
          evidence: { requestsInWindow: requests, threshold: rule.threshold },
        };
      }
    },
  });
}
