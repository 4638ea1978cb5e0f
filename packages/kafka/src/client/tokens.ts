// Bearer tokens that loopwatch fetches itself.
import type { AzureEntra, ClientCredentials, MskIam } from '../connection-settings';
import { basicLogin, postForJson } from './http';
import { reveal } from './secrets';

/** For a provider that does not say how long its token lasts. */
const ASSUMED_LIFE_SECONDS = 300;

interface Token {
  readonly value: string;
  readonly expiresAt: number;
}

const cache = new WeakMap<object, { token: Promise<Token>; renewAt: number }>();

/**
 * One token serves every connection for the first half of its life. A broker ends a session when its token
 * expires, so an older one would soon need another login.
 */
async function cached(settings: object, obtain: () => Promise<Token>): Promise<string> {
  let entry = cache.get(settings);
  if (entry === undefined || Date.now() >= entry.renewAt) {
    const fresh = { token: obtain(), renewAt: Infinity };
    fresh.token.then(
      ({ expiresAt }) => (fresh.renewAt = (Date.now() + expiresAt) / 2),
      () => cache.delete(settings),
    );
    cache.set(settings, (entry = fresh));
  }
  return (await entry.token).value;
}

/** OAuth's client credentials grant (RFC 6749, section 4.4). */
export function clientCredentialsToken(settings: ClientCredentials): Promise<string> {
  return cached(settings, async () => {
    const { tokenUrl, clientId, clientSecret, scope, audience } = settings;
    const headers = basicLogin(
      encodeURIComponent(reveal(clientId)),
      encodeURIComponent(reveal(clientSecret)),
    );
    const form = {
      grant_type: 'client_credentials',
      ...(scope && { scope }),
      ...(audience && { audience }),
    };
    const answer = await postForJson('The identity provider', tokenUrl, headers, new URLSearchParams(form));
    if (typeof answer.access_token !== 'string')
      throw new Error('The identity provider gave no access_token');
    const lifeSeconds = Number(answer.expires_in) || ASSUMED_LIFE_SECONDS;
    return { value: answer.access_token, expiresAt: Date.now() + lifeSeconds * 1000 };
  });
}

/** Without an access key, the AWS SDK looks for credentials, such as those of the pod's service account. */
async function signForMsk({ region, roleArn, accessKey }: MskIam) {
  // The SDK's versions are bounded in package.json, and its warning of many lines would break the JSON log.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const signer = await import('aws-msk-iam-sasl-signer-js');
  if (accessKey) {
    const credentials = { accessKeyId: reveal(accessKey.id), secretAccessKey: reveal(accessKey.secret) };
    const awsCredentialsProvider = () => Promise.resolve(credentials);
    return signer.generateAuthTokenFromCredentialsProvider({ region, awsCredentialsProvider });
  }
  if (roleArn === undefined) return signer.generateAuthToken({ region });
  return signer.generateAuthTokenFromRole({ region, awsRoleArn: roleArn, awsRoleSessionName: 'loopwatch' });
}

export function mskIamToken(settings: MskIam): Promise<string> {
  return cached(settings, async () => {
    const { token, expiryTime } = await signForMsk(settings);
    return { value: token, expiresAt: expiryTime };
  });
}

/** Azure's library looks for a service principal, a workload or managed identity, or the login of `az`. */
export function azureEntraToken(settings: AzureEntra): Promise<string> {
  return cached(settings, async () => {
    const { DefaultAzureCredential } = await import('@azure/identity');
    // The public cloud cannot vouch for the authority of a private one, and may be out of reach there.
    const disableInstanceDiscovery = Boolean(process.env.AZURE_AUTHORITY_HOST);
    const { token, expiresOnTimestamp } = await new DefaultAzureCredential({ disableInstanceDiscovery })
      .getToken(`https://${settings.namespace}/.default`)
      .catch((error: Error) => {
        // The whole message has a paragraph for each kind of login.
        const code = /AADSTS\d+/.exec(error.message)?.[0];
        throw new Error(code ? `Entra ID answered ${code}` : 'no Azure login works', { cause: error });
      });
    return { value: token, expiresAt: expiresOnTimestamp };
  });
}
