// Stand-ins for CloudWatch Logs, Cloud Logging, Pub/Sub and Entra ID on loopback, written from their API references.
// Each `env` names the endpoint and made-up credentials, so that no library looks for others.
import { generateKeyPairSync, verify } from 'node:crypto';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startJsonService } from './json-service.mjs';

const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64');
const decode = (token) => JSON.parse(Buffer.from(token, 'base64').toString());

/** `cloud.refuse(action, request)` may give the name of an error to answer with. Every third page is empty. */
export async function startCloudWatch({ pageEvents = 50 } = {}) {
  const groups = new Map();
  const failure = (__type, message = __type) => [400, { __type, message }];
  let serial = 0;

  const actions = {
    DescribeLogGroups({ logGroupNamePrefix = '', nextToken = '0' }) {
      const names = [...groups.keys()].filter((name) => name.startsWith(logGroupNamePrefix)).sort();
      const at = Number(nextToken);
      const logGroups = names.slice(at, at + 2).map((logGroupName) => ({ logGroupName }));
      return [200, { logGroups, nextToken: at + 2 < names.length ? `${at + 2}` : undefined }];
    },
    DescribeLogStreams({ logGroupName, orderBy, logStreamNamePrefix }) {
      if (orderBy === 'LastEventTime' && logStreamNamePrefix) return failure('InvalidParameterException');
      const times = new Map(
        groups.get(logGroupName).map((event) => [event.logStreamName, event.ingestionTime]),
      );
      return [
        200,
        { logStreams: [...times].map(([logStreamName, creationTime]) => ({ logStreamName, creationTime })) },
      ];
    },
    FilterLogEvents({ nextToken, ...query }) {
      const { logGroupName, logStreamNames, logStreamNamePrefix = '', startTime, endTime } = query;
      const { after = '', page = 0, asked = query } = nextToken ? decode(nextToken) : {};
      if ((logStreamNames && logStreamNamePrefix) || encode(asked) !== encode(query) || startTime > endTime)
        return failure('InvalidParameterException');
      const rest = groups
        .get(logGroupName)
        .filter(
          ({ logStreamName: name }) => logStreamNames?.includes(name) ?? name.startsWith(logStreamNamePrefix),
        )
        .filter(({ timestamp, eventId }) => timestamp >= startTime && timestamp <= endTime && eventId > after)
        .sort((a, b) => (a.eventId < b.eventId ? -1 : 1));
      const events = page % 3 === 2 ? [] : rest.slice(0, pageEvents);
      const next = { after: events.at(-1)?.eventId ?? after, page: page + 1, asked };
      cloud.eventsServed += events.length;
      return [200, { events, nextToken: events.length < rest.length ? encode(next) : undefined }];
    },
  };

  const service = await startJsonService(({ headers, body }) => {
    if (!headers.authorization?.startsWith('AWS4-HMAC-SHA256 Credential=AKIAMADEUP/'))
      return failure('UnrecognizedClientException');
    const action = headers['x-amz-target'].replace('Logs_20140328.', '');
    const request = JSON.parse(body);
    const refusal = cloud.refuse(action, request);
    if (refusal) return failure(refusal);
    if (request.logGroupName && !groups.has(request.logGroupName))
      return failure('ResourceNotFoundException');
    return actions[action](request);
  });
  const cloud = {
    ...service,
    env: {
      AWS_ENDPOINT_URL: service.url,
      AWS_ENDPOINT_URL_CLOUDWATCH_LOGS: service.url,
      AWS_ACCESS_KEY_ID: 'AKIAMADEUP',
      AWS_SECRET_ACCESS_KEY: 'made-up-secret',
      AWS_PROFILE: '',
      AWS_CONFIG_FILE: '/dev/null',
      AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    refuse: () => undefined,
    eventsServed: 0,
    /** An event is an audit event, or `{ timestamp, message }`. */
    put(cluster, logStreamName, events) {
      const name = `/aws/eks/${cluster}/cluster`;
      const added = events.map((event) => {
        const { timestamp = Date.parse(event.stageTimestamp), message = JSON.stringify(event) } = event;
        const eventId = `${timestamp}${String(serial++).padStart(9, '0')}`;
        return { logStreamName, timestamp, message, ingestionTime: Date.now(), eventId };
      });
      groups.set(name, [...(groups.get(name) ?? []), ...added]);
    },
  };
  return cloud;
}

const GRPC_CODES = { 403: 7, 404: 5, 409: 10, 429: 8 };

/** An audit event as GKE logs it. */
export function gkeEntry(event, cluster) {
  const { apiGroup = 'core', apiVersion, namespace, resource, name } = event.objectRef;
  return {
    insertId: event.auditID,
    operation: { id: event.auditID, first: true, last: true },
    timestamp: event.requestReceivedTimestamp,
    resource: { type: 'k8s_cluster', labels: { project_id: 'shop', location: 'eu1', cluster_name: cluster } },
    labels: event.annotations,
    protoPayload: {
      serviceName: 'k8s.io',
      methodName: `io.k8s.${apiGroup}.${apiVersion}.${resource}.${event.verb}`,
      resourceName: [apiGroup, apiVersion, 'namespaces', namespace, resource, name].filter(Boolean).join('/'),
      authenticationInfo: { principalEmail: event.user.username },
      requestMetadata: { callerIp: event.sourceIPs[0], callerSuppliedUserAgent: event.userAgent },
      status: { code: GRPC_CODES[event.responseStatus.code] ?? 0 },
    },
  };
}

function passes(entry, filter) {
  return filter.split(' AND ').every((term) => {
    const [, path, operator, value] = /^([\w.]+)([<>]?=)"(.*)"$/.exec(term);
    const actual = path.split('.').reduce((object, key) => object?.[key], entry);
    return { '=': actual === value, '>=': actual >= value, '<=': actual <= value }[operator];
  });
}

/**
 * The project `shop` with the subscription `audit`. `cloud.refuse(method, request)` may give an HTTP status to answer
 * with. The key file goes in `folder`.
 */
export async function startGoogleCloud(folder, { pageEntries = 50, ackMilliseconds = 1000 } = {}) {
  const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const keyFile = join(mkdtempSync(join(folder, 'google-')), 'key.json');
  const private_key = privateKey.export({ type: 'pkcs8', format: 'pem' });
  writeFileSync(
    keyFile,
    JSON.stringify({ type: 'service_account', client_email: 'me@shop.test', private_key }),
  );
  const entries = [];
  const unacknowledged = new Map();
  const failure = (code) => [code, { error: { code, message: 'refused' } }];

  const methods = {
    '/v2/entries:list'({ resourceNames, filter, orderBy, pageSize, pageToken }) {
      const { at = 0, page = 0, asked = filter } = pageToken ? decode(pageToken) : {};
      if (resourceNames.join() !== 'projects/shop') return failure(404);
      if (asked !== filter || pageSize > 1000 || orderBy !== 'timestamp asc') return failure(400);
      const all = entries
        .filter((entry) => passes(entry, filter))
        .sort((a, b) => (a.timestamp + a.insertId < b.timestamp + b.insertId ? -1 : 1));
      const end = page % 3 === 2 ? at : at + pageEntries;
      const nextPageToken = end < all.length ? encode({ at: end, page: page + 1, asked }) : undefined;
      return [200, { entries: end > at ? all.slice(at, end) : undefined, nextPageToken }];
    },
    '/v1/projects/shop/subscriptions/audit:pull'({ maxMessages }) {
      const due = [...unacknowledged].filter(([, { dueAt }]) => dueAt <= Date.now());
      const receivedMessages = due.slice(0, Math.min(maxMessages, pageEntries)).map(([ackId, held]) => {
        held.dueAt = Date.now() + ackMilliseconds;
        return { ackId, message: held.message };
      });
      return [200, receivedMessages.length > 0 ? { receivedMessages } : {}];
    },
    '/v1/projects/shop/subscriptions/audit:acknowledge'({ ackIds }) {
      for (const id of ackIds) unacknowledged.delete(id);
      return [200, {}];
    },
  };

  const service = await startJsonService(({ path, headers, body }) => {
    const [, signed = '', signature = ''] = /^Bearer (.*)\.(.*)$/.exec(headers.authorization ?? '') ?? [];
    if (!verify('sha256', Buffer.from(signed), publicKey, Buffer.from(signature, 'base64url')))
      return failure(401);
    const request = JSON.parse(body);
    const refusal = cloud.refuse(path.replace(/.*:/, ''), request);
    return refusal ? failure(refusal) : (methods[path]?.(request) ?? failure(404));
  });
  const cloud = {
    ...service,
    env: {
      CLOUDSDK_API_ENDPOINT_OVERRIDES_LOGGING: service.url,
      CLOUDSDK_API_ENDPOINT_OVERRIDES_PUBSUB: service.url,
      GOOGLE_APPLICATION_CREDENTIALS: keyFile,
      GOOGLE_CLOUD_PROJECT: 'shop',
      METADATA_SERVER_DETECTION: 'none',
      PUBSUB_EMULATOR_HOST: '',
      NO_PROXY: '127.0.0.1',
    },
    refuse: () => undefined,
    unacknowledged,
    /** Logs the entries, and routes them to the subscription. */
    put(added) {
      for (const entry of added) {
        const messageId = `${entries.push(entry)}`;
        const message = { data: encode(entry), messageId, publishTime: new Date().toISOString() };
        unacknowledged.set(messageId, { message, dueAt: 0 });
      }
    },
  };
  return cloud;
}

/**
 * Trades a service account's token, which goes in `folder`, for one that a test broker takes as the user `pod`.
 * Azure's library wants HTTPS, so it borrows the broker's certificate.
 */
export async function startEntra(folder, { keyStore, caFile }) {
  const part = (json) => Buffer.from(JSON.stringify(json)).toString('base64url');
  const access_token = `${part({ alg: 'none' })}.${part({ sub: 'pod', exp: Date.now() / 1000 + 3600 })}.`;
  const tokenFile = join(mkdtempSync(join(folder, 'azure-')), 'token');
  writeFileSync(tokenFile, 'federated');

  function answer({ path, body }) {
    const tenant = `${service.url}/tenant`;
    if (path === '/tenant/v2.0/.well-known/openid-configuration') {
      const endpoints = {
        authorization_endpoint: `${tenant}/oauth2/v2.0/authorize`,
        token_endpoint: `${tenant}/oauth2/v2.0/token`,
      };
      return [200, { issuer: `${tenant}/v2.0`, jwks_uri: `${tenant}/discovery/v2.0/keys`, ...endpoints }];
    }
    const form = new URLSearchParams(body);
    const asked = [
      path.split('?')[0],
      ...['client_id', 'client_assertion', 'scope'].map((name) => form.get(name)),
    ];
    return asked.join() === '/tenant/oauth2/v2.0/token,client,federated,https://127.0.0.1/.default'
      ? [200, { token_type: 'Bearer', access_token, expires_in: 3600 }]
      : [400, { error: 'unauthorized_client', error_description: 'AADSTS700016: No such application.' }];
  }

  const service = await startJsonService(answer, { pem: readFileSync(keyStore) });
  const env = {
    AZURE_TOKEN_CREDENTIALS: 'WorkloadIdentityCredential',
    AZURE_AUTHORITY_HOST: `${service.url}/`,
    AZURE_TENANT_ID: 'tenant',
    AZURE_CLIENT_ID: 'client',
    AZURE_FEDERATED_TOKEN_FILE: tokenFile,
    NODE_EXTRA_CA_CERTS: caFile,
    NO_PROXY: '127.0.0.1',
  };
  return { ...service, env };
}
