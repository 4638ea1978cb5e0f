import type { ReceiverSettings } from '../settings';
import { alertmanagerSender, replicaUrls } from './alertmanager';
import { parseUrl, readSecret } from './http';
import type { Sender } from './message';
import { slackSender } from './slack';
import { signingKeys, webhookSender } from './webhook';

export function senderFor(receiver: ReceiverSettings): Sender {
  switch (receiver.type) {
    case 'alertmanager':
      return alertmanagerSender(receiver);
    case 'webhook':
      return webhookSender(receiver);
    case 'slack':
      return slackSender(receiver);
  }
}

/** Why a receiver's URL or keys cannot be used, if they cannot. Nothing is sent. */
export async function checkReceiver(receiver: ReceiverSettings): Promise<string | undefined> {
  try {
    (receiver.type === 'alertmanager' ? replicaUrls : parseUrl)(await readSecret(receiver.url));
    if (receiver.type === 'webhook') signingKeys(await readSecret(receiver.secret));
    if (receiver.type !== 'slack' && receiver.bearerToken) await readSecret(receiver.bearerToken);
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}
