import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

export const WEBHOOK_SECRET = `whsec_${Buffer.from('a key that only the tests use').toString('base64')}`;

/** A loopback server that keeps its requests. `answer` gives `[status, headers]`, or nothing to hang. */
export async function startReceiver(answer: (attempt: number) => unknown[] | undefined = () => [200]) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    requests.push({
      path: request.url,
      headers: request.headers,
      body,
      json: JSON.parse(body),
      at: performance.now(),
    });
    const reply = receiver.answer(requests.length);
    if (reply) response.writeHead(...reply).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const receiver = {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    answer,
    stop: () => server.close().closeAllConnections(),
  };
  return receiver;
}
