import { type CallTest, MINUTE, SECOND, type Series, type View, z } from '@loopwatch/core/plugin-api';
import {
  activeSince,
  type Case,
  type Cases,
  clientOf,
  clientsOf,
  defineRules,
  failuresWhere,
  groupBy,
  heaviest,
  isLeaderElection,
  latestRun,
  requestsSince,
  rhythmOf,
  rule,
  timesOf,
  type Words,
} from '@loopwatch/core/rules';
import { isUnreadable } from './failing/obstacles';
import { listed, targetOf, who } from './words';

const options = z.strictObject({
  minMinutes: z.int().min(1).max(30).default(5).describe('In how many minutes a client must get a 429.'),
  minRequests: z.int().min(1).default(10).describe('How many of its requests must be turned away.'),
});
type Options = z.output<typeof options>;

const PAUSE = 5 * MINUTE;
/** With this many victims the server is overloaded, which is one anomaly. */
const MANY_VICTIMS = 3;
/** A client with this share of all requests, at this rate, is taken to be the cause of others' 429s. */
const CULPRIT = { share: 0.5, perSecond: 5 };

/** A disruption budget and a watch cache that is not ready answer with the same code. */
const isThrottled: CallTest = (call) =>
  call.code === 429 && call.subresource !== 'eviction' && !isUnreadable(call);

/** The current run of 429s of each client that has had enough of them. */
function victimsAmong(
  throttled: readonly Series[],
  now: number,
  { minMinutes, minRequests }: Options,
): Series[][] {
  return [...groupBy(throttled, clientOf).values()].flatMap((own) => {
    const { since, lastSeen, requests, activeMinutes } = latestRun(own, PAUSE);
    const isVictim = requests >= minRequests && activeMinutes >= minMinutes && now - lastSeen <= PAUSE;
    return isVictim ? [activeSince(own, since)] : [];
  });
}

function words({ series, since }: Cases<Case>, view: View): Words {
  const victims = clientsOf(series);
  const from = Math.max(since, view.now - 10 * MINUTE);
  const busiest = heaviest(
    view.clients,
    (client) => client.countSince(from),
    (client) => client.id,
  );
  const load = busiest.countSince(from);
  const share = load / view.total.countSince(from);
  const isOthersLoad = victims.some((victim) => victim !== busiest);
  const isCulprit =
    isOthersLoad && share >= CULPRIT.share && load >= (CULPRIT.perSecond * (view.now - from)) / SECOND;
  const refused = requestsSince(series, from) / requestsSince(victims, from);
  const isVital = (one: Series) => isLeaderElection(one) || clientOf(one).class === 'control-plane';
  const percent = (fraction: number) => `${Math.max(1, Math.round(fraction * 100))}%`;
  return {
    severity: victims.length >= MANY_VICTIMS || series.some(isVital) ? 'critical' : 'warning',
    yieldsTo: victims.length === 1 ? ['throttled'] : [],
    ...(isCulprit && { harmedBy: busiest, culprit: { kind: 'client', name: busiest.account } }),
    summary:
      `${listed(victims.map(who))} ${victims.length === 1 ? 'is' : 'are'} throttled (429) in ${percent(refused)} of requests, on ${targetOf(series)}; ` +
      `the heaviest client is ${isOthersLoad ? who(busiest) : 'itself'}, with ${percent(share)} of the load.`,
    remedy: isCulprit
      ? 'Slow down the heaviest client, or give it a priority level of its own with a FlowSchema, so that it cannot crowd out the others.'
      : '`apiserver_flowcontrol_rejected_requests_total` names the priority level and the API server. Give that level more shares or a queue, or make the client spread its bursts.',
    evidence: {
      heaviestClient: { user: busiest.account, agent: busiest.product, share: Number(share.toPrecision(2)) },
    },
  };
}

const throttling = (within: 'client' | 'cluster', fewestVictims: number) =>
  rule<Options>()({
    calls: () => true,
    pool: failuresWhere(isThrottled),
    suspects: (activity) => activity.changedWhere(isThrottled),
    within,
    judge(throttled, { now }, limits) {
      const victims = victimsAmong(throttled, now, limits);
      if (victims.length < fewestVictims) return undefined;
      const series = victims.flat();
      const { since } = latestRun(series, PAUSE);
      const { period, longestGap, isSteady } = rhythmOf(timesOf(series, since - 1));
      return { series, since, period, longestGap, isPeriodic: isSteady };
    },
    key: ({ series }) => (within === 'cluster' ? 'many clients' : clientOf(series[0]!).id),
    words,
  });

export const throttled = defineRules({
  name: 'throttled',
  options,
  about: ({ minMinutes }) => ({ needs: ['errors'], firesAfter: { minutes: minMinutes }, joinsBy: 'client' }),
  wakesFor: ({ failedInMinute }) => failedInMinute > 0,
  // Beside the anomaly for many, the second rule only hands over what each victim had opened alone.
  rules: [throttling('cluster', MANY_VICTIMS), throttling('client', 1)],
});
