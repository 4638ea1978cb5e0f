import type { ClientClass, ClientClassRow } from './rows';

/** The first class that fits applies. A class raises some limits; it excuses nothing by itself. */
export const CLIENT_CLASSES: Readonly<Record<ClientClass, ClientClassRow>> = {
  'control-plane': {
    reason: "Kubernetes' own controllers act for others, as when they empty a namespace.",
    members: [
      { user: ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] },
      { user: ['system:cloud-controller-manager'] },
      {
        // Anyone can send such an agent, so the account must fit too.
        user: ['kube-system/*', 'openshift-infra/*', 'eks:*', 'aksService'],
        agent: [
          'kube-apiserver',
          'kube-controller-manager',
          'kube-scheduler',
          'cloud-controller-manager',
          'openshift-controller-manager',
          'cluster-policy-controller',
        ],
      },
    ],
    allowance: { rounds: 1, reads: 10, watches: 1 },
  },
  kubelet: {
    reason: 'A kubelet reads and watches what each of its pods mounts.',
    members: [{ user: ['system:node:*'] }],
    allowance: { rounds: 1, reads: 10, watches: 10 },
  },
  tool: {
    reason: 'People and pipelines run it again, and each `kubectl wait` opens a watch.',
    members: [
      {
        agent: ['kubectl', 'oc', 'helm', 'k9s', 'terraform', 'mozilla'].flatMap((name) => [
          name,
          `${name}.exe`,
        ]),
      },
    ],
    allowance: { rounds: 2, reads: 1, watches: 10 },
  },
  controller: {
    reason: 'Any other program.',
    members: [],
    allowance: { rounds: 1, reads: 1, watches: 1 },
  },
};
