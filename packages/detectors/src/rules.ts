import {
  defineDetector,
  type Detector,
  MINUTE,
  resourceName,
  type Series,
  z,
} from '@loopwatch/core/plugin-api';

const FIELDS = {
  user: ({ key }) => key.user,
  impersonated: ({ key }) => key.impersonated,
  agent: ({ key }) => key.agent,
  pod: ({ key }) => key.pod,
  verb: ({ key }) => key.verb,
  resource: ({ key }) => resourceName(key),
  namespace: ({ key }) => key.namespace,
  name: ({ key }) => key.name,
  fieldManager: ({ key }) => key.fieldManager,
  code: ({ key }) => String(key.code),
  outcome: ({ outcome }) => outcome,
} satisfies Record<string, (series: Series) => string>;
type Field = keyof typeof FIELDS;

const field = z.enum(Object.keys(FIELDS) as Field[]);
const pattern = z.union([z.string(), z.int()]);

export const ruleSchema = z.strictObject({
  name: z
    .string()
    .regex(/^[a-z][a-z0-9]*(-[a-z0-9]+)*$/, 'must be lower-case words joined by hyphens')
    .describe("The anomaly's `detector`."),
  match: z
    .partialRecord(field, z.union([pattern, z.array(pattern)]))
    .default({})
    .describe('The requests to count, by series field. `x*` matches a prefix and `-x` excludes.'),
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

function fits(value: string, wanted: string): boolean {
  return wanted.endsWith('*') ? value.startsWith(wanted.slice(0, -1)) : value === wanted;
}

function matcher(match: Rule['match']): (series: Series) => boolean {
  const tests = Object.entries(match).map(([name, given]) => {
    const patterns = [given].flat().map(String);
    const wanted = patterns.filter((text) => !text.startsWith('-'));
    const unwanted = patterns.filter((text) => text.startsWith('-')).map((text) => text.slice(1));
    return (series: Series) => {
      const value = FIELDS[name as Field](series);
      const isWanted = wanted.length === 0 || wanted.some((text) => fits(value, text));
      return isWanted && !unwanted.some((text) => fits(value, text));
    };
  });
  return (series) => tests.every((test) => test(series));
}

/** Makes a detector of a declarative rule. */
export function ruleDetector(rule: Rule): Detector {
  const matches = matcher(rule.match);
  const groupOf = (series: Series) =>
    rule.groupBy.map((name) => `${name}=${FIELDS[name](series)}`).join(', ');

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
