import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const NEW_KEY = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes'];

/** A throwaway certificate authority in `folder`. Certificates and keys are given as paths. */
export function createAuthority(folder) {
  const openssl = (args, input) => execFileSync('openssl', args, { cwd: folder, input, stdio: 'pipe' });
  openssl(['req', '-x509', ...NEW_KEY, '-keyout', 'ca.key', '-out', 'ca.crt', '-subj', '/CN=test-ca']);

  function issue(name, subject, extension) {
    const [cert, key, extensions] = ['crt', 'key', 'ext'].map((kind) => join(folder, `${name}.${kind}`));
    writeFileSync(extensions, extension);
    const request = openssl(['req', '-new', ...NEW_KEY, '-keyout', key, '-subj', subject]);
    openssl(
      ['x509', '-req', '-CA', 'ca.crt', '-CAkey', 'ca.key', '-extfile', extensions, '-out', cert],
      request,
    );
    return { cert, key };
  }

  return {
    ca: join(folder, 'ca.crt'),
    server: (name) => issue(name, `/CN=${name}`, 'subjectAltName=IP:127.0.0.1'),
    client: (name, subject) => issue(name, subject, 'extendedKeyUsage=clientAuth'),
  };
}
