import type { Incident, Notified } from '@loopwatch/fleet';
import { reach } from '../wording/facts';
import { printable } from '../wording/printable';

export interface Message {
  readonly incident: Incident;
  readonly notified: Notified;
  /** The incident on the status page. */
  readonly link: string | undefined;
}

/** Turns messages into one receiver's requests. */
export interface Sender {
  /** The least time between two requests. */
  readonly spacingMs: number;
  send(message: Message, signal: AbortSignal): Promise<void>;
  /** For a receiver that forgets what it is not told again. */
  readonly refresh?: {
    readonly everyMs: number;
    send(messages: readonly Message[], signal: AbortSignal): Promise<void>;
  };
}

export function headline({ incident, notified: { event, severity } }: Message): string {
  // An incident also ends for a receiver when it is muted or stops matching its routes, which is no cure.
  const ended = incident.state === 'resolved' ? 'Resolved' : incident.muted ? 'Muted' : 'No longer reported';
  const news = {
    opened: severity === 'critical' ? 'Critical' : 'Warning',
    worsened: `Now ${severity}`,
    spread: 'Spreading',
    resolved: ended,
  }[event];
  return printable(`${news}: ${incident.detector} in ${reach(incident)}`);
}
