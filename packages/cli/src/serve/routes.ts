import type { Report } from '@loopwatch/fleet';
import { renderHtml } from '@loopwatch/outputs/html';
import { fastify, type FastifyInstance, type FastifyReply, type onRequestHookHandler } from 'fastify';
import type { Logger } from 'pino';
import { digestOf, presentedToken } from './credentials';

export interface Routes {
  readonly dead: () => string[];
  readonly unready: () => string[];
  readonly metrics: () => Promise<{ contentType: string; text: string }>;
  /** Only with the fleet role. */
  readonly report: (() => Report) | undefined;
  /** Guards the page and the report. */
  readonly token: string | undefined;
}

const PRIVATE_HEADERS = {
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
};

function probe(reply: FastifyReply, failing: readonly string[], state: string): FastifyReply {
  return failing.length === 0
    ? reply.send('ok\n')
    : reply.code(503).send(`${state}: ${failing.join(', ')}\n`);
}

function guard(token: string | undefined): onRequestHookHandler {
  return (request, reply, proceed) => {
    reply.headers(PRIVATE_HEADERS);
    if (token === undefined || digestOf(presentedToken(request.headers.authorization)) === digestOf(token)) {
      return proceed();
    }
    reply.code(401).header('www-authenticate', 'Basic realm="loopwatch"').send('a token is required\n');
  };
}

export function createRoutes(
  { dead, unready, metrics, report, token }: Routes,
  logger: Logger,
): FastifyInstance {
  const server = fastify({ forceCloseConnections: true, requestTimeout: 30_000 });
  server.addHook('onError', (request, _reply, error, proceed) => {
    logger.error({ route: request.routeOptions.url, error: error.message }, 'a request failed');
    proceed();
  });
  server.get('/healthz', (_, reply) => probe(reply, dead(), 'dead'));
  server.get('/readyz', (_, reply) => probe(reply, unready(), 'not ready'));
  server.get('/metrics', async (_, reply) => {
    const { contentType, text } = await metrics();
    return reply.type(contentType).send(text);
  });
  if (report) {
    const options = { onRequest: guard(token) };
    server.get('/api/report', options, () => report());
    server.get('/', options, (_, reply) =>
      reply.type('text/html; charset=utf-8').send(renderHtml(report(), { live: true })),
    );
  }
  return server;
}
