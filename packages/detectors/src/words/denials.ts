// How a denial is told, and what cures it.
import { resourceName, type Series } from '@loopwatch/core/plugin-api';
import {
  clientOf,
  distinct,
  gather,
  greatest,
  heaviest,
  isLeaderElection,
  periodOf,
  type Words,
} from '@loopwatch/core/rules';
import { count, isoTime, listed, who } from '.';
import {
  type Denial,
  isAnonymous,
  isImpersonation,
  lacksOtherPermission,
  type Permission,
  permissionsFor,
  subjectOf,
} from '../failing/permissions';
import { isGrantable, raisesPrivilege, roleYaml } from './role';

const MOST_PERMISSIONS_LISTED = 50;

const NO_ANONYMOUS_GRANT =
  'Find the caller by its address and agent. Give it credentials, or stop it; grant nothing to anonymous users.';
const NO_KUBELET_GRANT =
  'A kubelet may touch only what its own pods use, so no role is the cure. Check that the pod is still bound to this node, and that the node name matches its certificate.';

/** `resource[.group][/subresource]`, or the paths. */
function resourceOf({ resource, group, names }: Permission): string {
  return resource === ''
    ? listed(names)
    : resource.replace(/^[^/]+/, (plural) => plural + (group && `.${group}`));
}

/** Why a call needs a permission other than its own. */
function reasonFor(denial: Denial): string {
  const { refusal, verb, resource, details } = denial.series[0]!.key;
  if (refusal === 'escalation') {
    const way = resource.endsWith('bindings') ? 'bind' : 'escalate';
    return `A client may grant only what it holds itself, unless it may \`${way}\` the role.`;
  }
  if (refusal === 'owner-reference') {
    const rule = "Setting `blockOwnerDeletion` needs `update` on the owner's `finalizers`.";
    if (details.missing) return rule;
    return permissionsFor(denial).length > 0
      ? `${rule} The log does not name the owner, so it is taken from the client's other calls.`
      : `${rule} The log does not name the owner: find it in the \`ownerReferences\` that the client sends, and grant \`update\` on \`RESOURCE/finalizers\`.`;
  }
  const isCreating = details.missing?.[0]?.verb === 'create' && (verb === 'patch' || verb === 'update');
  return isCreating ? 'Applying an object that does not exist yet needs `create` as well.' : '';
}

function remedyFor(first: Series, denials: readonly Denial[]): { remedy: string; risky: string[] } {
  const subject = subjectOf(first);
  if (isAnonymous(subject)) return { remedy: NO_ANONYMOUS_GRANT, risky: [] };
  if (clientOf(first).class === 'kubelet' && subject === first.activity.client.account) {
    return { remedy: NO_KUBELET_GRANT, risky: [] };
  }
  const needed = denials.slice(0, MOST_PERMISSIONS_LISTED).flatMap(permissionsFor);
  const permissions = needed.filter(isGrantable);
  const risky = distinct(
    permissions.filter(raisesPrivilege).map(({ verb, resource }) => `${verb} ${resource}`),
  );
  const sentences = distinct(denials.map(reasonFor)).filter((reason) => reason !== '');
  if (permissions.length === 0) {
    const wildcards =
      'These calls hold wildcards, so no role is drafted. Find out why the client makes them.';
    return { remedy: [...sentences, ...(needed.length > 0 ? [wildcards] : [])].join(' '), risky };
  }
  sentences.push(
    denials.every((denial) => denial.isOver)
      ? 'The calls now succeed. If another cluster or release lacks the grant, it is this.'
      : 'If the client should make these calls, review and apply this; otherwise stop it asking.',
  );
  if (permissions.length < needed.length) sentences.push('Permissions with a wildcard are left out of it.');
  if (risky.length > 0) sentences.push(`Caution: ${listed(risky)} would raise this client's privilege.`);
  const yaml = roleYaml(first.key.impersonated || first.key.user, permissions);
  return { remedy: `${sentences.join(' ')}\n\n${yaml}`, risky };
}

function callOf(denial: Denial): string {
  const first = denial.series[0]!;
  const { key } = first;
  const placeOf = (namespace: string) => (namespace === '' ? '' : ` in ${namespace}`);
  const call = `${key.verb} ${resourceName(key)}${placeOf(key.resource === 'namespaces' ? '' : key.namespace)}`;
  const lacking = lacksOtherPermission(key) ? permissionsFor(denial) : [];
  if (isImpersonation(first)) {
    const { resource, names, namespace } = lacking[0]!;
    return `impersonate ${[resource, ...names].join(' ')}${placeOf(namespace)}`;
  }
  if (lacking.length === 0) return call;
  return `${call} (it lacks ${listed(lacking.map((one) => `${one.verb} ${resourceOf(one)}`))})`;
}

/** An entry of `evidence.missingPermissions` for each permission that the denial shows to be missing. */
function evidenceOf(denial: Denial) {
  const { series, stillDenied, requests, lastSeen } = denial;
  const { key } = series[0]!;
  const state = { stillDenied, requests, lastDenied: isoTime(lastSeen) };
  const lacking = lacksOtherPermission(key) ? permissionsFor(denial) : [];
  if (lacking.length > 0) {
    return lacking.map((one) => {
      const name = one.names.length === 1 ? one.names[0]! : '';
      return { verb: one.verb, resource: resourceOf(one), namespace: one.namespace, name, ...state };
    });
  }
  const name = series.every((one) => one.key.name === key.name) ? key.name : '';
  return [{ verb: key.verb, resource: resourceName(key), namespace: key.namespace, name, ...state }];
}

export function denialWords(denials: readonly Denial[]): Words {
  const series = gather(denials, (denial) => denial.series);
  const current = denials.filter((denial) => denial.stillDenied);
  const unsettled = current.length > 0 ? current : denials;
  const latest = heaviest(
    series,
    ({ lastSeen }) => lastSeen,
    ({ id }) => id,
  );
  const { impersonated, user } = latest.key;
  const { remedy, risky } = remedyFor(latest, unsettled);
  const over = denials.length - unsettled.length;
  const repeated = gather(unsettled, (denial) => (denial.requests > 1 ? denial.series : []));
  const cannotLead = repeated.some(isLeaderElection);
  const isVital = cannotLead || repeated.some((one) => clientOf(one).class === 'control-plane');
  const evidence = [...current, ...denials.filter((denial) => !denial.stillDenied)].slice(
    0,
    MOST_PERMISSIONS_LISTED,
  );
  return {
    severity: isVital ? 'critical' : 'warning',
    period: periodOf(unsettled.filter(({ isSteady }) => isSteady)).period,
    longestGap: greatest(unsettled, (denial) => denial.longestGap),
    summary:
      `${who(clientOf(latest))}${impersonated && `, acting as ${impersonated},`} ${current.length > 0 ? 'is' : 'was'} repeatedly denied ` +
      `permission to ${listed(unsettled.map(callOf))}${cannotLead ? ', which stops its leader election' : ''}` +
      (over > 0 ? `; it was also denied ${count(over, 'other call')}, but that has stopped.` : '.'),
    remedy,
    evidence: {
      missingPermissions: evidence.flatMap(evidenceOf).slice(0, MOST_PERMISSIONS_LISTED),
      ...(risky.length > 0 && { raisesPrivilege: risky }),
      ...(impersonated !== '' && { impersonated }),
      ...(isAnonymous(user) && { addresses: distinct(series.map(({ key }) => key.address)).slice(0, 10) }),
    },
  };
}
