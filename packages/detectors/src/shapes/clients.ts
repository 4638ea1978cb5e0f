import type { Client, Series } from '@loopwatch/core/plugin-api';
import { remembered } from './remembered';

const SERVICE_ACCOUNT = /^system:serviceaccount:([^:]+):([^:]+)$/;
const CONTROL_PLANE_USERS = new Set([
  'system:apiserver',
  'system:kube-controller-manager',
  'system:kube-scheduler',
  'system:cloud-controller-manager',
]);
const CONTROL_PLANE_PRODUCTS = new Set([
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'cloud-controller-manager',
  'openshift-controller-manager',
  'cluster-policy-controller',
]);
/** The accounts under which those programs run their controllers. Anyone can send such an agent. */
const CONTROL_PLANE_ACCOUNTS = /^(system:serviceaccount:(kube-system|openshift-infra):|eks:|aksService$)/;
const COMMAND_LINE_TOOL = /^(kubectl|oc|helm|k9s|terraform|mozilla)(\.exe)?$/i;

export function serviceAccountOf(user: string): { namespace: string; name: string } | undefined {
  const [, namespace, name] = SERVICE_ACCOUNT.exec(user) ?? [];
  return namespace && name ? { namespace, name } : undefined;
}

export const isControlPlane = remembered(({ account, product }: Client) => {
  if (CONTROL_PLANE_USERS.has(account)) return true;
  return CONTROL_PLANE_PRODUCTS.has(product) && CONTROL_PLANE_ACCOUNTS.test(account);
});

export function isKubelet({ account }: Client): boolean {
  return account === 'system:node:*';
}

/** Kubernetes' own controllers, which mostly do what someone else has asked for. */
export function isBuiltIn(client: Client): boolean {
  return isKubelet(client) || isControlPlane(client);
}

/** A person or a pipeline runs these now and then, so they must repeat for longer to count as a loop. */
export const isCommandLineTool = remembered(({ product }: Client) => COMMAND_LINE_TOOL.test(product));

export function isAnonymous(user: string): boolean {
  return user === '' || user === 'system:anonymous';
}

/** Tells apart the running copies of one client. */
export function callerOf({ key }: Series): string {
  return `${key.user} ${key.pod || key.address}`;
}

export function countCallers(series: readonly Series[]): number {
  const startsStretch = ({ key }: Series, index: number) => {
    const previous = series[index - 1]?.key;
    return key.user !== previous?.user || key.pod !== previous.pod || key.address !== previous.address;
  };
  // A flood is a long stretch from one caller, whose name need be built only once.
  return new Set(series.filter(startsStretch).map(callerOf)).size;
}

/** A client's name for a sentence. The agent is added where the account does not give it away. */
export const who = remembered(({ account, product }: Client) => {
  const serviceAccount = serviceAccountOf(account);
  const user = serviceAccount
    ? `${serviceAccount.namespace}/${serviceAccount.name}`
    : account || 'an unknown user';
  return product === '' || user.includes(product) ? user : `${user} (${product})`;
});
