export { createNotifier, type MeasuredNotifier } from './notifier';
export { checkReceiver } from './senders';
export { sendTestNotification, type TestCase, type TestResult } from './test-notification';
