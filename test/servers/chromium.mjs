// Debian's Chromium, headless, and kept from calling home.
import { chromium } from 'playwright-core';
import { debianProgram } from './debian.mjs';

export function startChromium() {
  return chromium.launch({
    executablePath: debianProgram('chromium'),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
}
