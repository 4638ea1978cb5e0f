import { LIMITS } from '@loopwatch/audit';
import { fastify, type FastifyInstance } from 'fastify';
import { readFileSync } from 'node:fs';
import { Server } from 'node:https';
import { createSecureContext } from 'node:tls';
import type { Logger } from 'pino';
import type { Settings } from '../config/schema';
import { digestOf } from '../serve/credentials';
import { listen } from '../serve/listen';
import type { BatchSink } from '../serve/pipeline';
import { messageOf, orUsageError, UsageError } from '../usage-error';
import { addAuditRoute, type GatewayStats } from './audit-route';
import { readTokens, type Tokens } from './tokens';

const RELOAD_MS = 5000;
/** An API server gives up on a post after 30 s. */
const REQUEST_TIMEOUT_MS = 30_000;
/** For a post in hand to be acknowledged. One that is cut off is sent again. */
const DRAIN_MS = 15_000;

type GatewaySettings = Settings['gateway'];

function readCertificate({ certFile, keyFile }: NonNullable<GatewaySettings['tls']>) {
  const certificate = { cert: readFileSync(certFile), key: readFileSync(keyFile) };
  // Throws if they are not a pair, before a server that works is touched.
  createSecureContext(certificate);
  return certificate;
}

/** The server that API servers post to. It reads its tokens and certificate again as they change. */
export class Gateway {
  readonly stats: GatewayStats = { responses: {}, rejected: {} };
  private readonly server: FastifyInstance;
  private readonly timer: NodeJS.Timeout;
  private tokens: Tokens;
  private lastProblems = '';

  constructor(
    private readonly settings: GatewaySettings,
    sink: BatchSink,
    private readonly logger: Logger,
  ) {
    const { tokenFolder, tls, maxPendingMiB } = settings;
    if (tokenFolder === undefined) {
      throw new UsageError(
        'the gateway takes no anonymous events: set gateway.tokenFolder in the config file',
      );
    }
    this.tokens = orUsageError('cannot read gateway.tokenFolder', () => readTokens(tokenFolder));
    if (this.tokens.clusters.size === 0) {
      const advice = `put a token in a file named after its cluster: openssl rand -hex 32 > ${tokenFolder}/prod-1`;
      throw new UsageError(['the gateway has no usable token', ...this.tokens.problems, advice].join('\n'));
    }
    const https = tls ? orUsageError('cannot use gateway.tls', () => readCertificate(tls)) : null;
    if (!https)
      logger.warn('the gateway has no TLS, so API servers will not send it a bearer token; set gateway.tls');

    this.server = fastify({ https, bodyLimit: LIMITS.recordBytes, requestTimeout: REQUEST_TIMEOUT_MS });
    const clusterOf = (token: string) => this.tokens.clusters.get(digestOf(token));
    addAuditRoute(this.server, { clusterOf, sink, maxPendingMiB, stats: this.stats, logger });
    this.report(this.tokens.problems);
    this.timer = setInterval(() => this.report(this.reload(tokenFolder)), RELOAD_MS);
  }

  async listen(): Promise<string> {
    return `${await listen(this.server, this.settings.listen)}/audit`;
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    const cutOff = setTimeout(() => this.server.server.closeAllConnections(), DRAIN_MS);
    await this.server.close();
    clearTimeout(cutOff);
  }

  /** Returns what is wrong. What cannot be read stays as it was. */
  private reload(tokenFolder: string): readonly string[] {
    const { server } = this.server;
    try {
      this.tokens = readTokens(tokenFolder);
      if (server instanceof Server) server.setSecureContext(readCertificate(this.settings.tls!));
      return this.tokens.problems;
    } catch (error) {
      return [messageOf(error)];
    }
  }

  private report(problems: readonly string[]): void {
    if (problems.length > 0 && problems.join() !== this.lastProblems) {
      this.logger.error({ problems }, 'a token or the certificate cannot be used');
    }
    this.lastProblems = problems.join();
  }
}
