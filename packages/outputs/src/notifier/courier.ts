import { setTimeout as sleep } from 'node:timers/promises';
import { bulkhead, ExponentialBackoff, handleWhen, retry } from 'cockatiel';
import { DeliveryError } from './http';

/** After these a message goes to the back of the queue, so that it cannot block the others for ever. */
const RETRIES = 8;
const BACKOFF = { initialDelay: 1000, maxDelay: 30_000 };
/** The receiver will never take this message. Other failures, even 401 and 404, can be mended. */
const REFUSALS = new Set([400, 413, 422]);
const GONE = 410;

export interface DeliveryStats {
  readonly receiver: string;
  delivered: number;
  /** Attempts that failed. */
  failures: number;
  /** Notifications that were given up. */
  refused: number;
  queued: number;
  /** Incidents that wait for room in the queue. */
  deferred: number;
  /** Whether the latest attempt failed, other than by a refusal of that one message. */
  failing: boolean;
}

export interface Logger {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
}

function isFinal(error: unknown): boolean {
  return error instanceof DeliveryError && (error.status === GONE || REFUSALS.has(error.status ?? 0));
}

/** Makes one receiver's requests, one at a time, and retries them. */
export class Courier {
  private readonly queue = bulkhead(1, Infinity);
  private readonly retries = retry(
    handleWhen((error) => !isFinal(error)),
    { maxAttempts: RETRIES, backoff: new ExponentialBackoff(BACKOFF) },
  ).dangerouslyUnref();
  private notBefore = 0;
  private isGone = false;

  constructor(
    private readonly timing: { readonly timeoutMs: number; readonly spacingMs: number },
    private readonly stats: DeliveryStats,
    private readonly logger: Logger,
    private readonly stopped: AbortSignal,
  ) {}

  async deliver(send: (signal: AbortSignal) => Promise<void>): Promise<'sent' | 'refused' | 'failed'> {
    try {
      await this.queue.execute(() => this.retries.execute(() => this.attempt(send), this.stopped));
      return 'sent';
    } catch (error) {
      return isFinal(error) ? 'refused' : 'failed';
    }
  }

  private async attempt(send: (signal: AbortSignal) => Promise<void>): Promise<void> {
    if (this.isGone) throw new DeliveryError('it is gone', GONE);
    await sleep(Math.max(0, this.notBefore - Date.now()), undefined, { signal: this.stopped, ref: false });
    // The timeout is held here because `AbortSignal.any` keeps it only weakly.
    const timeout = new AbortController();
    const timer = setTimeout(
      () => timeout.abort(new DOMException('', 'TimeoutError')),
      this.timing.timeoutMs,
    );
    try {
      await send(AbortSignal.any([this.stopped, timeout.signal]));
      this.stats.failing = false;
      this.notBefore = Date.now() + this.timing.spacingMs;
    } catch (error) {
      if (!this.stopped.aborted) this.noteFailure(error);
      throw error;
    } finally {
      // Not cleared: a slower Alertmanager replica may still be holding its request open.
      timer.unref();
    }
  }

  private noteFailure(error: unknown): void {
    const { message, status, retryAfterMs } =
      error instanceof DeliveryError ? error : new DeliveryError(`unexpected ${(error as Error).name}`);
    this.isGone = status === GONE;
    this.notBefore = Date.now() + Math.max(retryAfterMs, this.timing.spacingMs);
    this.stats.failures++;
    this.stats.failing = !REFUSALS.has(status ?? 0);
    this.logger.warn(
      { receiver: this.stats.receiver, reason: message },
      'a notification could not be delivered',
    );
  }
}
