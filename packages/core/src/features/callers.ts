// Callers: who makes a call, and how much more a class of client is allowed.
import type { Client, Series } from '../detector/view';
import { CLIENT_CLASSES } from '../normal/client-classes';
import { MINUTE } from '../time';

/** How many times the usual rounds, reads and watches it takes to report this client. */
export function allowanceOf(client: Client) {
  return CLIENT_CLASSES[client.class].allowance;
}

/** Kubernetes' own controllers and kubelets, which mostly do what someone else has asked for. */
export function isBuiltIn(client: Client): boolean {
  return client.class === 'control-plane' || client.class === 'kubelet';
}

export const byOutsider = ({ activity }: Series) => !isBuiltIn(activity.client);

export const clientOf = ({ activity }: Series) => activity.client;

export const clientsOf = (series: readonly Series[]) => [...new Set(series.map(clientOf))];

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

/** The callers of the latest minute. Pods that have since been replaced never ran beside their successors. */
export function countCurrentCallers(series: readonly Series[], now: number): number {
  return Math.max(1, countCallers(series.filter(({ lastSeen }) => lastSeen >= now - MINUTE)));
}
