import type { Logger } from '../role';

const REPEAT_MILLISECONDS = 5 * 60_000;
/** A broker answers so for a few seconds when it starts, creates a topic or moves a leader. */
const PASSING = /COORDINATOR|has no leader/;

/** What kafkajs's errors may carry, and `Client` adds. */
export interface KafkaError extends Error {
  type?: string;
  topic?: string;
  address?: string;
  errors?: KafkaError[];
}

export function errorType(error: unknown): string | undefined {
  const { type, errors } = error as KafkaError;
  return type ?? errors?.[0]?.type;
}

export function isLoginRefused(error: unknown): boolean {
  return (error as Error).name === 'KafkaJSSASLAuthenticationError' || /SASL/.test(errorType(error) ?? '');
}

function explain(error: KafkaError): string {
  const { name, address, topic, type } = error;
  const message = error.message.replace(/^Connection error: /, '').replace(/\.$/, '');
  if (isLoginRefused(error)) return `Kafka refused the login (${message}). Check kafka.sasl.`;
  if (type?.endsWith('AUTHORIZATION_FAILED')) {
    return `Kafka denied access${topic ? ` to ${topic}` : ''} (${type}). Grant the ACLs in docs/kafka.md.`;
  }
  if (name === 'KafkaJSConnectionClosedError') {
    return `Kafka at ${address} closed the connection. If it is not restarting, check kafka.tls and kafka.sasl.`;
  }
  if (name === 'KafkaJSConnectionError') {
    const hint = /certificate|SSL|TLS/.test(message) ? ' Check kafka.tls.' : '';
    return `Cannot reach Kafka at ${address} (${message}).${hint}`;
  }
  return type ? `Kafka answered ${type}${topic ? ` for ${topic}` : ''} (${message}).` : `${message}.`;
}

/** Every role meets the same outage, and meets it on every attempt. The log says it once. */
export class TroubleLog {
  private static readonly shared = new WeakMap<object, TroubleLog>();
  private readonly lastLogged = new Map<string, number>();
  private isOwedRecovery = false;

  static sharedBy(owner: object): TroubleLog {
    const log = TroubleLog.shared.get(owner) ?? new TroubleLog();
    TroubleLog.shared.set(owner, log);
    return log;
  }

  failed(error: unknown, logger: Logger): void {
    const message = explain(error as KafkaError);
    const now = Date.now();
    for (const [old, at] of this.lastLogged) if (now - at > REPEAT_MILLISECONDS) this.lastLogged.delete(old);
    if (this.lastLogged.has(message)) return;
    this.lastLogged.set(message, now);
    this.isOwedRecovery = true;
    logger[PASSING.test(message) ? 'warn' : 'error']({}, `${message} Retrying.`);
  }

  recovered(logger: Logger): void {
    if (this.isOwedRecovery) logger.info({}, 'Kafka answers again');
    this.isOwedRecovery = false;
  }
}
