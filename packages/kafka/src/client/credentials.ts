import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import type { OauthbearerProviderResponse, SASLOptions } from 'kafkajs';
import type { Sasl } from '../connection-settings';
import type { KafkaSettings } from '../settings';
import { reveal } from './secrets';
import { azureEntraToken, clientCredentialsToken, mskIamToken } from './tokens';
import { NoToken } from './trouble';

export function tlsOptions({ tls }: KafkaSettings): ConnectionOptions | null {
  if (tls === undefined) return null;
  return {
    ...(tls.caFile && { ca: readFileSync(tls.caFile) }),
    ...(tls.certFile && tls.keyFile && { cert: readFileSync(tls.certFile), key: readFileSync(tls.keyFile) }),
    ...(tls.serverName && { servername: tls.serverName }),
  };
}

async function bearerToken(sasl: Exclude<Sasl, { password: unknown }>): Promise<OauthbearerProviderResponse> {
  try {
    if (sasl.mechanism === 'aws-msk-iam') return { value: await mskIamToken(sasl) };
    if (sasl.mechanism === 'azure-entra') return { value: await azureEntraToken(sasl) };
    const { token, clientCredentials, extensions } = sasl;
    const value = clientCredentials ? await clientCredentialsToken(clientCredentials) : reveal(token!);
    return { value, ...(extensions && { extensions }) };
  } catch (error) {
    throw new NoToken((error as Error).message, { cause: error });
  }
}

export function saslOptions({ sasl }: KafkaSettings): SASLOptions | null {
  if (sasl === undefined) return null;
  if (!('password' in sasl))
    return { mechanism: 'oauthbearer', oauthBearerProvider: () => bearerToken(sasl) };
  return { mechanism: sasl.mechanism, username: reveal(sasl.username), password: reveal(sasl.password) };
}
