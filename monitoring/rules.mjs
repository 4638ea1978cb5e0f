// Alerts on loopwatch's own health. Sums keep `namespace`, so that two installs do not hide each other's trouble.

function alert(name, { expr, wait, severity = 'warning', summary, description }) {
  return {
    alert: `Loopwatch${name}`,
    expr,
    ...(wait && { for: wait }),
    labels: { severity },
    annotations: { summary, description },
  };
}

const perSecond = (counter) => `sum by (namespace) (rate(loopwatch_${counter}[5m]))`;
const highest = (gauge, offset = '') => `max by (namespace) (loopwatch_${gauge}${offset})`;
const rose = (gauge) => `${highest(gauge)} > ${highest(gauge, ' offset 30m')}`;
/** A worker counts its own losses too, in case no worker with the fleet role hears of them. */
const LOST_HERE = 'sum by (namespace) (increase(loopwatch_lost_records_total[30m])) > 0';

const alerts = [
  alert('Down', {
    expr: 'absent(loopwatch_build_info)',
    wait: '10m',
    severity: 'critical',
    summary: 'No loopwatch worker is being scraped.',
    description: 'Check that the pods run, then the labels of the ServiceMonitor and any NetworkPolicy.',
  }),
  alert('NoLeader', {
    expr: 'max by (namespace) (loopwatch_leader) == 0',
    wait: '10m',
    severity: 'critical',
    summary: 'No worker is sending notifications.',
    description:
      'Check /readyz on a worker with the fleet role. Its log says why it cannot reach Kafka or catch up.',
  }),
  alert('NoEvents', {
    expr: `${perSecond('read_events_total')} == 0`,
    wait: '15m',
    summary: 'No audit event is arriving from any cluster.',
    description:
      'Check the log shippers, the name of the audit topic and the connection to Kafka. With the gateway, look for 401s in loopwatch_gateway_responses_total.',
  }),
  alert('ExtractLagging', {
    expr: `sum by (namespace) (loopwatch_lag_records{role="extract"}) / ${perSecond('read_records_total')} > 600`,
    wait: '15m',
    summary: 'The unread audit records would take over 10 minutes to read.',
    description: 'Add workers with the extract role, up to the number of partitions of the audit topic.',
  }),
  alert('DetectLagging', {
    expr: 'sum by (namespace) (loopwatch_lag_records{role="detect"}) > 10000',
    wait: '15m',
    summary: 'Over 10,000 blocks of requests are waiting for the detectors.',
    description:
      'Add workers with the detect role, or give them more CPU. One cluster is never split between workers.',
  }),
  alert('ClockHeld', {
    expr: 'max by (namespace, topic, partition) (loopwatch_partition_held_seconds) > 600',
    wait: '10m',
    summary: 'Detection is waiting for partition {{ $labels.partition }} of {{ $labels.topic }}.',
    description:
      'Check that the partition has a leader, and that the extract worker that owns it is reading.',
  }),
  alert('TopicUnreadable', {
    expr: 'max by (namespace, topic, reason) (loopwatch_topic_unreadable_seconds) > 0',
    wait: '2m',
    severity: 'critical',
    summary: 'The audit topic {{ $labels.topic }} cannot be read ({{ $labels.reason }}).',
    description:
      'Its clusters are not watched. Grant Read on it again, or repair its brokers, before retention removes what is unread.',
  }),
  alert('MemoryHidesFaults', {
    expr: 'count by (namespace) (loopwatch_cluster_over_budget == 1)',
    summary: 'The memory budget may be hiding faults in {{ $value }} of the clusters.',
    description:
      'The status page names them. Raise engine.memoryBudgetMiB, or add workers with the detect role.',
  }),
  alert('ConfigRefused', {
    expr: 'min by (namespace) (loopwatch_config_last_reload_successful) == 0',
    wait: '5m',
    summary: 'The config file is refused, and an older one is in force.',
    description: 'The log gives the line and the key. Mend it soon: a worker cannot start with it.',
  }),
  alert('RestartNeeded', {
    expr: 'max by (namespace, key) (loopwatch_config_restart_needed) == 1',
    wait: '30m',
    summary: 'A change to {{ $labels.key }} in the config file is not in force.',
    description: 'Workers read this key only when they start. Restart them.',
  }),
  alert('RejectingRecords', {
    expr: `${perSecond('rejected_records_total')} / ${perSecond('read_records_total')} > 0.01`,
    wait: '15m',
    summary: 'Over 1% of audit records cannot be read.',
    description: 'The status page gives the reasons. The dead-letter topic has the position of each record.',
  }),
  alert('LostHistory', {
    expr: `${LOST_HERE} or ${rose('recent_lost_records')} or ${rose('recent_recreated_topics')}`,
    summary: 'Records were deleted from Kafka before they were read.',
    description:
      'Faults in that time may have been missed, so scan its log files. Raise the retention of the topic, or cure the lag.',
  }),
  alert('DetectorFailing', {
    expr: 'sum by (namespace, detector) (delta(loopwatch_cluster_detector_errors[10m]) > 0)',
    wait: '15m',
    summary: 'The detector {{ $labels.detector }} keeps throwing.',
    description:
      'The status page has its message. The other detectors still run. Fix it, or set detectors.NAME.enabled to false.',
  }),
  alert('DeliveryFailing', {
    expr: 'max by (namespace, receiver) (loopwatch_receiver_failing) == 1',
    wait: '10m',
    severity: 'critical',
    summary: 'Notifications are not reaching {{ $labels.receiver }}.',
    description:
      'The log gives the reason. Notifications are kept, and sent when the receiver answers. Check a fix with loopwatch notify-test --receiver NAME.',
  }),
  alert('NotificationsRefused', {
    expr: 'sum by (namespace, receiver) (increase(loopwatch_notifications_refused_total[30m])) > 0',
    summary: '{{ $labels.receiver }} refused a notification, which will not be sent again.',
    description: 'The log names the incident and the answer. Look the incident up on the status page.',
  }),
];

export const rules = { groups: [{ name: 'loopwatch', rules: alerts }] };
