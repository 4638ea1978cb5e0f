// A real Kubernetes control plane on loopback. It has no nodes, so pods are admitted but never run.
import { execFile } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { condaProgram } from './conda.mjs';
import { createAuthority } from './control-plane-certificates.mjs';
import { freePorts, startProcess } from './process.mjs';

const LOOPBACK = '127.0.0.1';

/** Bodies for writes, except where they hold credentials or are only noise. */
const DEFAULT_AUDIT_RULES = [
  {
    level: 'Metadata',
    resources: [
      { group: '', resources: ['secrets', 'serviceaccounts/token', 'events'] },
      { group: 'events.k8s.io' },
      { group: 'authentication.k8s.io' },
      { group: 'certificates.k8s.io' },
      { group: 'coordination.k8s.io' },
    ],
  },
  { level: 'RequestResponse', verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'] },
  { level: 'Metadata' },
];

const asFlags = (flags) => Object.entries(flags).map(([name, value]) => `--${name}=${value}`);

function kubeconfigOf(server, ca, user) {
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'test', cluster: { server, 'certificate-authority': ca } }],
    users: [{ name: 'test', user }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  };
}

/**
 * @param {object} [options]
 * @param {boolean} [options.controllerManager] Without it, namespaces get no default service account and Deployments no pods.
 * @param {boolean} [options.scheduler]
 * @param {object[]} [options.auditRules] The rules of the audit policy.
 * @param {{ url: string, ca?: string, token?: string }} [options.auditWebhook] The token is sent over https only.
 * @param {Record<string, string>} [options.apiServerFlags] More flags, without their dashes.
 */
export async function startControlPlane({
  controllerManager = false,
  scheduler = false,
  auditRules = DEFAULT_AUDIT_RULES,
  auditWebhook,
  apiServerFlags = {},
} = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'loopwatch-control-plane-'));
  const [apiPort, etcdPort, peerPort] = await freePorts(3);
  const url = `https://${LOOPBACK}:${apiPort}`;
  const [etcdUrl, peerUrl] = [etcdPort, peerPort].map((port) => `http://${LOOPBACK}:${port}`);
  const authority = createAuthority(folder);
  const auditLog = join(folder, 'audit.log');
  const processes = [];

  function save(name, content) {
    const path = join(folder, name);
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
    return path;
  }

  function kubeconfigForSubject(name, subject) {
    const { cert, key } = authority.client(name, subject);
    const user = { 'client-certificate': cert, 'client-key': key };
    return save(`${name}.conf`, kubeconfigOf(url, authority.ca, user));
  }

  function start(program, flags) {
    processes.push(startProcess(condaProgram(program), asFlags(flags), { cwd: folder }));
    return processes.at(-1);
  }

  async function stop() {
    // Nothing here is worth draining, and an API server waits for its webhook and its watches.
    await Promise.all(processes.map((running) => running.stop('SIGKILL')));
    rmSync(folder, { recursive: true, force: true });
  }

  const admin = kubeconfigForSubject('admin', '/O=system:masters/CN=kubernetes-admin');

  /** Resolves to standard output, or rejects with standard error in the message. Acts as the administrator by default. */
  function kubectl(args, { input = '', kubeconfig = admin } = {}) {
    const common = asFlags({ kubeconfig, 'cache-dir': join(folder, 'cache') });
    return new Promise((resolve, reject) => {
      const child = execFile(condaProgram('kubectl'), [...common, ...args], (error, stdout) =>
        error ? reject(error) : resolve(stdout),
      );
      if (input) child.stdin.write(input);
      child.stdin.end();
    });
  }

  /** Creates a service account in a namespace that exists. */
  async function serviceAccount(namespace, name) {
    await kubectl(['create', 'serviceaccount', name, '-n', namespace]);
    const token = (await kubectl(['create', 'token', name, '-n', namespace, '--duration=24h'])).trim();
    const kubeconfig = save(`${namespace}.${name}.conf`, kubeconfigOf(url, authority.ca, { token }));
    return { user: `system:serviceaccount:${namespace}:${name}`, token, kubeconfig };
  }

  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const accountKey = save('accounts.key', privateKey.export({ type: 'pkcs1', format: 'pem' }));
  const serving = authority.server('kube-apiserver');
  const policy = {
    apiVersion: 'audit.k8s.io/v1',
    kind: 'Policy',
    omitStages: ['RequestReceived'],
    rules: auditRules,
  };
  const webhookFlags = auditWebhook && {
    'audit-webhook-config-file': save(
      'webhook.conf',
      kubeconfigOf(auditWebhook.url, auditWebhook.ca, { token: auditWebhook.token }),
    ),
    'audit-webhook-batch-max-wait': '1s',
    'audit-webhook-initial-backoff': '1s',
  };

  try {
    start('etcd', {
      'data-dir': 'etcd',
      'unsafe-no-fsync': true,
      'listen-client-urls': etcdUrl,
      'advertise-client-urls': etcdUrl,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': `default=${peerUrl}`,
    });
    const apiServer = start('kube-apiserver', {
      'etcd-servers': etcdUrl,
      'bind-address': LOOPBACK,
      'secure-port': apiPort,
      'advertise-address': LOOPBACK,
      // Endpoints may not hold a loopback address.
      'endpoint-reconciler-type': 'none',
      'service-cluster-ip-range': '10.96.0.0/16',
      'tls-cert-file': serving.cert,
      'tls-private-key-file': serving.key,
      'client-ca-file': authority.ca,
      'service-account-key-file': accountKey,
      'service-account-signing-key-file': accountKey,
      'service-account-issuer': 'https://kubernetes.default.svc',
      'authorization-mode': 'Node,RBAC',
      'audit-policy-file': save('policy.yaml', policy),
      'audit-log-path': auditLog,
      'audit-log-maxsize': 4000,
      ...webhookFlags,
      ...apiServerFlags,
    });
    await apiServer.waitFor('the API server', () => kubectl(['get', '--raw', '/readyz']));

    if (scheduler) {
      const kubeconfig = kubeconfigForSubject('scheduler', '/CN=system:kube-scheduler');
      start('kube-scheduler', { kubeconfig, 'secure-port': 0 });
    }
    if (controllerManager) {
      await start('kube-controller-manager', {
        kubeconfig: kubeconfigForSubject('controller-manager', '/CN=system:kube-controller-manager'),
        'secure-port': 0,
        'use-service-account-credentials': true,
        'service-account-private-key-file': accountKey,
        'root-ca-file': authority.ca,
        'flex-volume-plugin-dir': 'flex',
      }).waitFor('the controllers', () => kubectl(['get', 'serviceaccount', 'default']));
    }
  } catch (error) {
    await stop();
    throw error;
  }

  return { url, ca: authority.ca, kubeconfig: admin, auditLog, kubectl, serviceAccount, stop };
}
