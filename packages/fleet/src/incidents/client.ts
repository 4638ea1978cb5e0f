const SERVICE_ACCOUNT = /^system:serviceaccount:([^:]+):([^:]+)$/;
const PER_MACHINE_ACCOUNT = /^(system:(?:node|ovn-node|multus|bootstrap)):.+$/;
const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
/** A number, a hex digest, or Kubernetes' random suffix, whose alphabet has no vowels. */
const GENERATED_WORD = /^(?:\d+|(?=.*\d)[0-9a-f]{5,}|(?=.*\d)[a-z0-9]{8,}|[b-df-hj-np-tv-xz0-9]{5,10})$/;
/** Words that look generated but are chosen. */
const CHOSEN_WORD = /^(?:https?|httpd|[a-z]{3,}\d{1,2}[a-z]*|[a-z]+\d[a-z]{3,}[aeiou][a-z]*)$/;

/** Names that scaffolding gives to unrelated programs. */
const STOCK_ACCOUNTS = new Set(['default', 'controller', 'controller-manager', 'manager', 'operator']);
const STOCK_PRODUCTS = new Set([
  '',
  'Go-http-client',
  'OpenAPI-Generator',
  'app',
  'controller',
  'curl',
  'fabric8-kubernetes-client',
  'kubectl',
  'main',
  'manager',
  'okhttp',
  'operator',
  'python-requests',
]);

export function productOf(agent: string): string {
  return agent.split('/', 1)[0] ?? '';
}

function isGenerated(word: string): boolean {
  return GENERATED_WORD.test(word) && (!CHOSEN_WORD.test(word) || !/[aeiou]|^http/.test(word));
}

/** `runner-7f9c4d-x2k8p` becomes `runner-*`. The first word is always a chosen one. */
export function withoutGeneratedParts(name: string): string {
  return name
    .replace(UUID, '*')
    .replace(/(?<=[-_])[a-z0-9]+/g, (word) => (isGenerated(word) ? '*' : word))
    .replace(/\*(?:[-_]\*)+/g, '*');
}

/**
 * A user's name without what differs between two installs of one program. The namespace is kept only
 * where neither the account's name nor the agent says which program it is.
 */
export function portableUser(user: string, agents: readonly string[]): string {
  const [, namespace, account] = SERVICE_ACCOUNT.exec(user) ?? [];
  if (namespace === undefined || account === undefined) {
    return withoutGeneratedParts(user.replace(PER_MACHINE_ACCOUNT, '$1:*'));
  }
  if (!STOCK_ACCOUNTS.has(account)) return `system:serviceaccount:*:${withoutGeneratedParts(account)}`;
  const product = agents.map(productOf).find((name) => !STOCK_PRODUCTS.has(name));
  return product === undefined
    ? `system:serviceaccount:${withoutGeneratedParts(namespace)}:${account}`
    : `system:serviceaccount:*:${account} (${withoutGeneratedParts(product)})`;
}
