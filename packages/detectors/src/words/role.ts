import { createHash } from 'node:crypto';
import { serviceAccountOf } from '@loopwatch/core/plugin-api';
import { distinct, groupBy } from '@loopwatch/core/rules';
import type * as Yaml from 'yaml';
import type { Permission } from '../failing/permissions';

const RBAC_GROUP = 'rbac.authorization.k8s.io';
const ESCALATING_VERBS = new Set(['impersonate', 'escalate', 'bind', 'approve', 'sign']);
const ESCALATING_RESOURCES = new Set([
  'secrets',
  'serviceaccounts/token',
  'pods/exec',
  'pods/attach',
  'pods/portforward',
  'pods/ephemeralcontainers',
  'nodes/proxy',
  'certificatesigningrequests/approval',
]);
/** Whoever writes these can run as any account of the namespace, or change who may do what. */
const ESCALATING_WRITES =
  /^(pods|deployments|daemonsets|statefulsets|replicasets|jobs|cronjobs|(cluster)?role(binding)?s|(mutating|validating)webhookconfigurations)$/;

export function raisesPrivilege({ verb, resource }: Permission): boolean {
  const writes = verb === 'create' || verb === 'update' || verb === 'patch';
  return (
    ESCALATING_VERBS.has(verb) ||
    ESCALATING_RESOURCES.has(resource) ||
    (writes && ESCALATING_WRITES.test(resource))
  );
}

/** A caller can put `*` in a request, and RBAC would read it as "everything". */
export function isGrantable({ verb, group, resource, namespace, names }: Permission): boolean {
  return ![verb, group, resource, namespace, ...(resource === '' ? names : [])].some((text) =>
    text.includes('*'),
  );
}

function rulesFor(permissions: readonly Permission[]): object[] {
  const byTarget = groupBy(permissions, ({ group, resource, names }) =>
    JSON.stringify([group, resource, names]),
  );
  return distinct(byTarget.keys()).map((target) => {
    const same = byTarget.get(target)!;
    const { group, resource, names } = same[0];
    const verbs = distinct(same.map(({ verb }) => verb));
    if (resource === '') return { nonResourceURLs: names, verbs };
    return {
      apiGroups: [group],
      resources: [resource],
      ...(names.length > 0 && { resourceNames: names }),
      verbs,
    };
  });
}

function manifestsFor(user: string, namespace: string, permissions: readonly Permission[]): object[] {
  const serviceAccount = serviceAccountOf(user);
  const rules = rulesFor(permissions);
  const label = (serviceAccount?.name ?? user).toLowerCase().match(/[a-z0-9]+/g) ?? ['client'];
  // A later suggestion gets another name, so that applying it does not take this grant away.
  const suffix = createHash('sha256')
    .update(JSON.stringify([user, rules]))
    .digest('hex')
    .slice(0, 6);
  const metadata = {
    name: `${label.join('-').slice(0, 40)}-missing-${suffix}`,
    ...(namespace && { namespace }),
  };
  const kind = namespace ? 'Role' : 'ClusterRole';
  const apiVersion = `${RBAC_GROUP}/v1`;
  const subject = serviceAccount
    ? { kind: 'ServiceAccount', ...serviceAccount }
    : { kind: 'User', apiGroup: RBAC_GROUP, name: user };
  const roleRef = { apiGroup: RBAC_GROUP, kind, name: metadata.name };
  return [
    { apiVersion, kind, metadata, rules },
    { apiVersion, kind: `${kind}Binding`, metadata, roleRef, subjects: [subject] },
  ];
}

const MOST_REMEMBERED = 500;
/** An open denial asks for the same YAML again and again, and writing it costs more than the rest of the detector. */
const remembered = new Map<string, string>();

/** The smallest roles that grant the permissions, with their bindings. */
export function roleYaml(user: string, permissions: readonly Permission[]): string {
  const request = JSON.stringify([user, permissions]);
  let yaml = remembered.get(request);
  if (yaml === undefined) {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- Loading it is a tenth of a scan's start-up.
    const { stringify } = require('yaml') as typeof Yaml;
    const byNamespace = groupBy(permissions, ({ namespace }) => namespace);
    yaml = distinct(byNamespace.keys())
      .flatMap((namespace) => manifestsFor(user, namespace, byNamespace.get(namespace)!))
      // Kubernetes reads YAML 1.1, in which an unquoted `no` is false.
      .map((manifest) => stringify(manifest, { version: '1.1', lineWidth: 0, blockQuote: false }))
      .join('---\n');
    if (remembered.size >= MOST_REMEMBERED) remembered.clear();
    remembered.set(request, yaml);
  }
  return yaml;
}
