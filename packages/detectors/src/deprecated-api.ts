import {
  type Activity,
  type CallTest,
  type Client,
  HOUR,
  resourceName,
  type Series,
  Trait,
  z,
} from '@loopwatch/core/plugin-api';
import {
  clientOf,
  defineRules,
  distinct,
  greatest,
  groupBy,
  periodOf,
  rhythmOf,
  rule,
  runStartOf,
  sampledWhere,
} from '@loopwatch/core/rules';
import { minorOf, versionOf } from './facts/version';
import { listed, who } from './words';

const options = z.strictObject({
  releasesAhead: z
    .int()
    .min(0)
    .default(1)
    .describe('Warn when an API is removed within this many minor releases.'),
});

/** A bare cluster serves about 60 resources. No program is written against this many by name. */
const EVERY_RESOURCE = 35;

/** The release that removes a call's API, '' if none is announced, or undefined if it is not deprecated. */
function removalOf(
  { traits, removedIn, apiVersion }: Parameters<CallTest>[0],
  { deprecatedWatches }: Activity,
) {
  if (traits & Trait.deprecated) return removedIn;
  return Object.hasOwn(deprecatedWatches, apiVersion) ? deprecatedWatches[apiVersion] : undefined;
}

const isDeprecatedIn =
  (activity: Activity): CallTest =>
  (call) =>
    removalOf(call, activity) !== undefined;
const isListing = ({ verb }: Activity) => verb === 'list' || verb === 'watch';

/** A backup or a GitOps tool lists whatever discovery offers, so an API's removal breaks nothing. */
function listsEverything({ activities }: Client): boolean {
  const resources = activities.filter(isListing).map(({ group, resource }) => `${group}/${resource}`);
  return new Set(resources).size >= EVERY_RESOURCE;
}

const deprecatedCalls = rule<z.output<typeof options>>()({
  // Kubernetes' own components are upgraded with the API that they use.
  clients: ['controller', 'tool'],
  calls: () => true,
  pool: (activity) => sampledWhere(activity, isDeprecatedIn(activity)),
  suspects: (activity) => activity.changedWhere(isDeprecatedIn(activity)),
  within: 'activity',
  judge(series) {
    const { activity } = series[0]!;
    return isListing(activity) && listsEverything(activity.client)
      ? undefined
      : { series, since: runStartOf(series, Infinity) };
  },
  key: ({ series }) => `warning ${clientOf(series[0]!).id}`,
  words(all, view, { releasesAhead }) {
    const version = versionOf(view);
    const releaseOf = ({ key, activity }: Series) => removalOf(key, activity) || null;
    const urgent = all.series.filter((one) => minorOf(releaseOf(one)) <= minorOf(version) + releasesAhead);
    const series = urgent.length > 0 ? urgent : all.series;
    const byApi = groupBy(series, ({ key }) => `${resourceName(key)} ${key.apiVersion}`.trim());
    const apis = distinct(byApi.keys()).map((api) => ({ api, removedIn: releaseOf(byApi.get(api)![0]) }));
    const releases = listed(apis.flatMap(({ removedIn }) => removedIn ?? []));
    const rhythms = series.filter((one) => one.hasAtLeast(3)).map((one) => rhythmOf(one.recentTimes()));
    return {
      severity: urgent.length > 0 ? 'warning' : 'info',
      series,
      since: runStartOf(series, Infinity),
      ...periodOf(rhythms),
      // A rare caller is no less a caller.
      longestGap: rhythms.length > 0 ? greatest(rhythms, ({ longestGap }) => longestGap) : HOUR,
      summary: `${who(clientOf(series[0]!))} uses the deprecated ${listed(byApi.keys())}, ${releases ? `which Kubernetes ${releases} removes` : 'for which no removal is announced'}.`,
      remedy:
        urgent.length > 0
          ? 'Upgrade the client, or move it to the current API version, before the next cluster upgrade. It will break then.'
          : 'Move the client to the current API when convenient.',
      evidence: { apis: apis.slice(0, 20), clusterVersion: version },
    };
  },
});

export const deprecatedApi = defineRules({
  name: 'deprecated-api',
  options,
  about: () => ({ standsAlone: true }),
  wakesFor: ({ changedTraits, verb, deprecatedWatches }) =>
    (changedTraits & Trait.deprecated) !== 0 ||
    (verb === 'watch' && Object.keys(deprecatedWatches).length > 0),
  rules: [deprecatedCalls],
});
