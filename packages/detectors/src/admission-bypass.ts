import {
  type Activity,
  type CallTest,
  defineDetector,
  type Finding,
  HOUR,
  MINUTE,
  type Series,
  type View,
  z,
} from '@loopwatch/core/plugin-api';
import {
  activeSince,
  allActivities,
  creates,
  distinct,
  gather,
  greatest,
  groupBy,
  latestRun,
  least,
  LONGEST_BACK_OFF,
  PODS,
  rememberedByCall,
  rhythmOf,
  sampledWhere,
  timesOf,
  tookEffect,
  writersOf,
} from '@loopwatch/core/rules';
import { bearsOnPolicy, NamespacePolicy, type PolicyMemory } from './facts/namespace-policy';
import { count, duration, listed, resourcesOf, targetOf, who } from './words';

const SKIPPED_BY_ADMISSION = [
  'default',
  'kube-system',
  'kube-public',
  'openshift',
  'openshift-infra',
  'openshift-node',
];
const RUN_LEVEL_ZERO = [
  ...['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'dns'].flatMap((name) => [
    name,
    `${name}-operator`,
  ]),
  ...['cloud-controller-manager', 'cloud-controller-manager-operator'],
  ...['network-operator', 'network-node-identity', 'multus', 'sdn', 'ovn-kubernetes'],
].map((name) => `openshift-${name}`);

const options = z.strictObject({
  excusedNamespaces: z
    .array(z.string())
    .default([...SKIPPED_BY_ADMISSION, ...RUN_LEVEL_ZERO])
    .describe(
      'Namespaces that skip security context constraints by design. Exact names; this replaces the default.',
    ),
  failOpenMinutes: z
    .int()
    .min(1)
    .max(60)
    .default(10)
    .describe('How long a webhook may fail open, as at bring-up.'),
});
type Options = z.output<typeof options>;

const FAIL_OPEN_ACTIVE_MINUTES = 3;
const isWrite = ({ verb }: Activity) => verb !== 'get' && verb !== 'list' && verb !== 'watch';

function* exemptions(changed: readonly Series[], { excusedNamespaces }: Options): Generator<Finding> {
  const exempt = changed.filter(
    (series) =>
      series.key.podSecurityExemption !== '' &&
      series.key.resource === 'pods' &&
      !excusedNamespaces.includes(series.key.namespace),
  );
  for (const [namespace, series] of groupBy(exempt, ({ key }) => key.namespace)) {
    const grounds = listed(series.map(({ key }) => key.podSecurityExemption));
    yield {
      key: `exempt ${namespace}`,
      kind: 'pod-security-exemption',
      severity: 'info',
      series,
      since: least(series, (one) => one.runStart(Infinity)),
      longestGap: HOUR,
      summary: `Pods in ${namespace} skip Pod Security through a ${grounds} exemption.`,
      remedy: "Nothing, if the exemption is still wanted. It is in the API server's admission configuration.",
    };
  }
}

const skipsWebhook: CallTest = ({ failedOpen }) => failedOpen !== '';

function* failingOpen(
  due: readonly Activity[],
  view: View,
  { failOpenMinutes }: Options,
): Generator<Finding> {
  const changed = gather(due, (activity) => activity.changedWhere(skipsWebhook)).filter(tookEffect);
  if (changed.length === 0) return;
  const webhooks = distinct(changed.map(({ key }) => key.failedOpen));
  const skipped = gather(allActivities(view).filter(isWrite), (activity) =>
    sampledWhere(activity, skipsWebhook),
  );
  for (const webhook of webhooks) {
    const all = skipped.filter(({ key }) => key.failedOpen === webhook);
    const { since, lastSeen, activeMinutes } = latestRun(all, LONGEST_BACK_OFF);
    if (
      lastSeen - since < failOpenMinutes * MINUTE ||
      activeMinutes < Math.min(FAIL_OPEN_ACTIVE_MINUTES, failOpenMinutes)
    )
      continue;
    const series = activeSince(all, since);
    yield {
      key: `failed-open ${webhook}`,
      kind: 'webhook-failing-open',
      series,
      since,
      longestGap: rhythmOf(timesOf(series, since - 1)).longestGap,
      summary: `The admission webhook ${webhook} keeps failing open, so writes of ${resourcesOf(series)} skip it.`,
      remedy:
        "Check the webhook's pods, Service, certificate and timeout, then review what was admitted meanwhile. If its product is gone, delete its configuration.",
      evidence: { webhook },
    };
  }
}

/** The deletions of a webhook configuration: by name, or else all at once by the client that makes it again. */
function deletionsOf({ object, activity }: Series): Series[] {
  const byName = object!.writes.filter((series) => series.key.verb === 'delete' && tookEffect(series));
  const isSweep = ({ verb, resource }: Activity) =>
    verb === 'deletecollection' && resource === activity.resource;
  return byName.length > 0
    ? byName
    : (activity.client.activities.find(isSweep)?.series.filter(tookEffect) ?? []);
}

/** The spans, from a deletion to the next creation, in which a webhook configuration was missing. */
function absences(created: Series): { from: number; to: number }[] {
  const deleteTimes = timesOf(deletionsOf(created));
  return timesOf(created.object!.writes.filter(creates)).flatMap((to, index, times) => {
    const from = deleteTimes.find((time) => time < to && time > (times[index - 1] ?? -Infinity));
    return from === undefined ? [] : [{ from, to }];
  });
}

function* removedWebhooks(changed: readonly Series[], view: View): Generator<Finding> {
  const isRecreation = (series: Series) => creates(series) && series.object !== null;
  for (const [client, created] of groupBy(changed.filter(isRecreation), ({ activity }) => activity.client)) {
    const gaps = created.flatMap(absences);
    if (gaps.length === 0) continue;
    const podTimes = gather(writersOf(view, PODS), (activity) => activity.series)
      .filter(creates)
      .flatMap((series) => series.recentTimes());
    const unchecked = podTimes.filter((time) => gaps.some(({ from, to }) => time > from && time < to)).length;
    const times = greatest(created, (series) => absences(series).length);
    const since = least(gaps, ({ from }) => from);
    const series = created
      .flatMap((one) => [...one.object!.writes.filter(creates), ...deletionsOf(one)])
      .filter((one) => one.lastSeen >= since);
    const longest = greatest(gaps, ({ from, to }) => to - from);
    yield {
      key: `removed-webhook ${client.id}`,
      kind: 'webhook-removed',
      // An upgrade may replace a configuration once.
      severity: client.class !== 'tool' && (times > 1 || unchecked > 0) ? 'warning' : 'info',
      series: [...new Set(series)],
      since,
      longestGap: Math.max(LONGEST_BACK_OFF / 2, rhythmOf(timesOf(created, since - 1)).longestGap),
      summary: `${who(client)} recreated ${targetOf(created)} ${count(times, 'time')}, and for up to ${duration(longest)} requests skipped policy.`,
      remedy:
        'Find why the controller removes its webhooks, often a missed health deadline or a restart, and review what was admitted in the gaps.',
      evidence: { podsAdmittedInGaps: unchecked },
    };
  }
}

const configuresWebhooks = ({ resource }: Activity) => resource.endsWith('webhookconfigurations');
const isAboutAdmission = rememberedByCall(
  (activity) => bearsOnPolicy(activity) || configuresWebhooks(activity),
);

export const admissionBypass = defineDetector({
  name: 'admission-bypass',
  options,
  about: ({ failOpenMinutes }) => ({
    needs: ['writes'],
    joinsBy: 'place',
    standsAlone: true,
    kinds: {
      'run-level': { needs: ['writes', 'bodies'] },
      'webhook-failing-open': { firesAfter: { minutes: failOpenMinutes } },
    },
  }),
  memory: (): PolicyMemory => ({ usesScc: false, namespaces: [] }),
  reads: isWrite,
  wakesFor: (activity) => activity.failedOpenInMinute || isAboutAdmission(activity),
  *detect(view, options, memory, { due }) {
    const acceptedIn = (isRelevant: (activity: Activity) => boolean) =>
      gather(due.filter(isRelevant), (activity) => activity.changed).filter(tookEffect);
    const aboutPolicy = acceptedIn(bearsOnPolicy).filter(
      ({ key }) => key.resource === 'pods' || key.name !== '',
    );
    if (aboutPolicy.length > 0)
      yield* new NamespacePolicy(view, memory, options.excusedNamespaces).follow(aboutPolicy);
    yield* exemptions(aboutPolicy, options);
    yield* failingOpen(due, view, options);
    yield* removedWebhooks(acceptedIn(configuresWebhooks), view);
  },
});
