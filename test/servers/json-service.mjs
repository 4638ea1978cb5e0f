// A stand-in for an identity provider, a schema registry or a webhook, on loopback.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { text } from 'node:stream/consumers';

/**
 * `answer` takes `{ path, headers, login, body }` and gives `[status, json]`. `login` is the basic login, decoded.
 * With `pem`, a key and its certificate, it serves HTTPS.
 */
export async function startJsonService(answer, { pem } = {}) {
  const server = pem ? createTlsServer({ key: pem, cert: pem }) : createServer();
  server.on('request', async (request, response) => {
    const login = Buffer.from(
      request.headers.authorization?.slice('Basic '.length) ?? '',
      'base64',
    ).toString();
    const [status, json] = answer({
      path: request.url,
      headers: request.headers,
      login,
      body: await text(request).catch(() => ''),
    });
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(json));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `${pem ? 'https' : 'http'}://127.0.0.1:${server.address().port}`,
    stop: () => server.close().closeAllConnections(),
  };
}
