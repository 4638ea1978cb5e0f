import type { Outcome } from '../report';
import { type SeriesKey, Trait } from './series-key';

/** Stands for the names that were folded into their parent series to save memory. */
export const FOLDED = '*';

const PER_NODE_USER = /^(system:(?:node|multus|ovn-node)):.+/;

/** Joins the users that one program has on each node, so that a fault in all of them is one fault. */
export function accountOf(user: string): string {
  return user.replace(PER_NODE_USER, '$1:*');
}

const SERVICE_ACCOUNT = /^system:serviceaccount:([^:]+):([^:]+)$/;

export function serviceAccountOf(user: string): { namespace: string; name: string } | undefined {
  const [, namespace, name] = SERVICE_ACCOUNT.exec(user) ?? [];
  return namespace && name ? { namespace, name } : undefined;
}

/** An agent without its version. */
export function productOf(agent: string): string {
  const slash = agent.indexOf('/');
  return slash < 0 ? agent : agent.slice(0, slash);
}

export function outcomeOf({ code, traits }: SeriesKey): Outcome {
  if (code === 0) return 'unknown';
  if (code < 400) return 'success';
  if (traits & Trait.denied) return 'denied';
  if (code === 429) return 'throttled';
  return code < 500 ? 'client-error' : 'server-error';
}

export function isWriteVerb(verb: string): boolean {
  return (
    verb === 'create' ||
    verb === 'update' ||
    verb === 'patch' ||
    verb === 'delete' ||
    verb === 'deletecollection'
  );
}

/** `namespace/name`, or the name alone for an object outside any namespace. */
export function objectName({
  resource,
  namespace,
  name,
}: Pick<SeriesKey, 'resource' | 'namespace' | 'name'>): string {
  return namespace === '' || resource === 'namespaces' ? name : `${namespace}/${name}`;
}
