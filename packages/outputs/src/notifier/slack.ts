import { type Incident, splitRemedy } from '@loopwatch/fleet';
import type { ReceiverSettings } from '../settings';
import { mitigationAdvice } from '../wording/facts';
import { printable, printableLines, shorten } from '../wording/printable';
import { parseUrl, postJson, readSecret } from './http';
import { factLines, headline, type Message, type Sender } from './message';

const LONGEST_HEADER = 150;
const LONGEST_TEXT = 3000;
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** Slack reads `<…>` as a mention or a link. A cut may not leave half an entity. */
function escape(text: string, longest: number): string {
  const escaped = text.replace(/[&<>]/g, (character) => ENTITIES[character] ?? character);
  return shorten(escaped, longest).replace(/&\w*…$/, '…');
}

function plain(text: string, longest = LONGEST_TEXT) {
  return { type: 'plain_text', text: escape(text, longest), emoji: false };
}

const section = (text: object) => ({ type: 'section', text });

/** Half a manifest or command is worse than none, and a backtick could close the fence. */
function fenced(code: string, what: string): object {
  const text = escape(`\`\`\`\n${printableLines(code)}\n\`\`\``, Infinity);
  const fits = text.length <= LONGEST_TEXT && !code.includes('`');
  return section(
    fits ? { type: 'mrkdwn', text, verbatim: true } : plain(`The ${what} is on the status page.`),
  );
}

function remedyBlocks(remedy: string): object[] {
  const { advice, manifest } = splitRemedy(printableLines(remedy));
  return [section(plain(`Fix: ${advice}`)), ...(manifest ? [fenced(manifest, 'manifest')] : [])];
}

function mitigationBlocks({ mitigation, example }: Incident): object[] {
  if (!mitigation) return [];
  return [
    section(plain(`Do now: ${mitigationAdvice(mitigation, example.cluster).map(printable).join('\n')}`)),
    fenced(mitigation.command, 'command'),
    section(plain('To undo it:')),
    fenced(mitigation.undo, 'undo'),
  ];
}

function payload(message: Message) {
  const { incident, notified, link } = message;
  const linked = (url: string, label: string) => `<${escape(url.replaceAll('|', '%7C'), Infinity)}|${label}>`;
  const footer = [
    link ? linked(link, `Incident ${incident.id}`) : `Incident ${incident.id}`,
    ...(incident.runbook ? [linked(incident.runbook, 'Runbook')] : []),
  ].join(' · ');
  return {
    text: escape(`${headline(message)}. ${printable(incident.summary)}`, LONGEST_TEXT),
    mrkdwn: false,
    unfurl_links: false,
    blocks: [
      { type: 'header', text: plain(headline(message), LONGEST_HEADER) },
      { type: 'section', text: plain(printable(incident.summary)) },
      { type: 'section', text: plain(factLines(message).join('\n')) },
      ...(notified.event === 'opened' || notified.event === 'worsened' ? mitigationBlocks(incident) : []),
      ...(notified.event === 'opened' ? remedyBlocks(incident.remedy) : []),
      { type: 'context', elements: [{ type: 'mrkdwn', text: footer, verbatim: true }] },
    ],
  };
}

export function slackSender({ url }: ReceiverSettings & { type: 'slack' }): Sender {
  return {
    // Slack takes one message a second on an incoming webhook.
    spacingMs: 1000,
    async send(message, signal) {
      await postJson(
        { url: parseUrl(await readSecret(url)), body: JSON.stringify(payload(message)) },
        signal,
      );
    },
  };
}
