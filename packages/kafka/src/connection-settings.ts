// How to reach one Kafka cluster and log in. This file loads no Kafka client.
import { z } from 'zod';

/** An IPv6 address goes in brackets. */
const BROKER = /^(?:\[[\da-f:.]+\]|[^\s:/,[\]]+):\d{1,5}$/i;
const path = z.string().min(1);

export const secret = z.union([
  z.strictObject({ file: path.describe('A file that holds it, read again at each connection.') }),
  z.strictObject({ env: z.string().min(1).describe('An environment variable that holds it.') }),
]);
export const textOrSecret = z.union([z.string().min(1), secret]);

export const httpUrl = z
  .url({ protocol: /^https?$/, error: 'Expected an http or https URL' })
  .refine((text) => !/^\w+:\/\/[^/]*@/.test(text), 'A login does not belong in the URL');

export const brokers = z.array(
  z.string().regex(BROKER, 'A broker is written HOST:PORT, or [ADDRESS]:PORT for IPv6'),
);

export const tls = z
  .strictObject({
    caFile: path.optional().describe("PEM certificates to trust in place of Node's own list."),
    certFile: path.optional().describe('A PEM client certificate, for mutual TLS.'),
    keyFile: path.optional().describe("The client certificate's PEM key."),
    serverName: z
      .string()
      .optional()
      .describe("The name in the brokers' certificates, if not their host name."),
  })
  .refine(({ certFile, keyFile }) => !certFile === !keyFile, 'certFile and keyFile go together');

const clientCredentials = z.strictObject({
  tokenUrl: httpUrl.describe("The identity provider's token endpoint."),
  clientId: textOrSecret,
  clientSecret: secret,
  scope: z.string().min(1).optional().describe('Scopes, separated by spaces.'),
  audience: z.string().min(1).optional().describe('For providers that require one.'),
});

export const sasl = z.discriminatedUnion('mechanism', [
  z.strictObject({
    mechanism: z.enum(['plain', 'scram-sha-256', 'scram-sha-512']),
    username: textOrSecret,
    password: secret,
  }),
  z
    .strictObject({
      mechanism: z.literal('oauthbearer'),
      token: secret.optional().describe('A bearer token that something else keeps fresh.'),
      clientCredentials: clientCredentials
        .optional()
        .describe('Fetches tokens from an identity provider, in place of `token`.'),
      extensions: z
        .record(z.string().regex(/^[A-Za-z]+$/), z.string().regex(/^[ -~]+$/))
        .optional()
        .describe("SASL extensions, such as Confluent Cloud's `logicalCluster` and `identityPoolId`."),
    })
    .refine((given) => !given.token !== !given.clientCredentials, 'Give either token or clientCredentials'),
  z
    .strictObject({
      mechanism: z.literal('aws-msk-iam'),
      region: z.string().min(1).describe("The MSK cluster's region."),
      roleArn: z
        .string()
        .min(1)
        .optional()
        .describe('A role to assume first, such as one in another account.'),
      accessKey: z
        .strictObject({
          id: textOrSecret,
          secret: secret,
        })
        .optional()
        .describe('Signs with this key, in place of the credentials that the AWS SDK finds.'),
    })
    .refine(({ roleArn, accessKey }) => !(roleArn && accessKey), 'Give roleArn or accessKey, not both'),
  z.strictObject({
    mechanism: z.literal('azure-entra'),
    namespace: z.string().min(1).describe("The Event Hubs namespace's host name."),
  }),
]);

export type Secret = z.output<typeof secret>;
export type Sasl = z.output<typeof sasl>;
export type MskIam = Extract<Sasl, { mechanism: 'aws-msk-iam' }>;
export type AzureEntra = Extract<Sasl, { mechanism: 'azure-entra' }>;
export type ClientCredentials = z.output<typeof clientCredentials>;
