import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import type { SASLOptions } from 'kafkajs';
import type { KafkaSettings, Secret } from '../settings';

function reveal(secret: Secret | string): string {
  if (typeof secret === 'string') return secret;
  if ('file' in secret) return readFileSync(secret.file, 'utf8').trim();
  const value = process.env[secret.env];
  if (!value) throw new Error(`The environment variable ${secret.env} is not set`);
  return value;
}

export function tlsOptions({ tls }: KafkaSettings): ConnectionOptions | null {
  if (tls === undefined) return null;
  return {
    ...(tls.caFile && { ca: readFileSync(tls.caFile) }),
    ...(tls.certFile && tls.keyFile && { cert: readFileSync(tls.certFile), key: readFileSync(tls.keyFile) }),
    ...(tls.serverName && { servername: tls.serverName }),
  };
}

export function saslOptions({ sasl }: KafkaSettings): SASLOptions | null {
  if (sasl === undefined) return null;
  if (sasl.mechanism === 'oauthbearer') {
    return {
      mechanism: sasl.mechanism,
      oauthBearerProvider: () => Promise.resolve({ value: reveal(sasl.token) }),
    };
  }
  return { mechanism: sasl.mechanism, username: reveal(sasl.username), password: reveal(sasl.password) };
}
