import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** A throwaway authority, with a certificate for the broker on loopback and one for a client. */
export function makeCertificates(folder) {
  const path = (name) => join(folder, name);
  const issue = (name, ...options) => {
    const key = [
      '-newkey',
      'ec',
      '-pkeyopt',
      'ec_paramgen_curve:P-256',
      '-nodes',
      '-keyout',
      path(`${name}.key`),
    ];
    const certificate = ['-x509', '-days', '2', '-subj', `/CN=${name}`, '-out', path(`${name}.crt`)];
    execFileSync('openssl', ['req', ...key, ...certificate, ...options], { stdio: 'pipe' });
  };
  const leaf = ['-CA', path('ca.crt'), '-CAkey', path('ca.key'), '-addext', 'basicConstraints=CA:FALSE'];
  issue('ca');
  issue('broker', ...leaf, '-addext', 'subjectAltName=IP:127.0.0.1,DNS:localhost');
  issue('client', ...leaf);
  writeFileSync(
    path('broker.pem'),
    readFileSync(path('broker.key'), 'utf8') + readFileSync(path('broker.crt'), 'utf8'),
  );
  return {
    keyStore: path('broker.pem'),
    caFile: path('ca.crt'),
    certFile: path('client.crt'),
    keyFile: path('client.key'),
  };
}
