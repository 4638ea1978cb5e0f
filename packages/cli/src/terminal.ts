import { printable } from '@loopwatch/outputs/printable';

export function warn(message: string): void {
  for (const line of message.split('\n')) process.stderr.write(`loopwatch: ${printable(line)}\n`);
}

export function asJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

export function textOptions(): { color: boolean } {
  return { color: process.stdout.isTTY === true && process.stdout.hasColors() };
}
