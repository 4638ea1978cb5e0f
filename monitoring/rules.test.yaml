# For `promtool test rules`: a firing and a quiet case of each alert.
rule_files: [../helm/loopwatch/files/rules.yaml]
tests:
  - name: Down fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_build_info', values: 1x5 stale }
    alert_rule_test:
      - alertname: LoopwatchDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No loopwatch worker is being scraped.
              description: Check that the pods run, then the labels of the ServiceMonitor and any NetworkPolicy.
  - name: Down is quiet when a worker is scraped
    interval: 1m
    input_series:
      - { series: 'loopwatch_build_info', values: 1x30 }
    alert_rule_test: [{ alertname: LoopwatchDown, eval_time: 30m, exp_alerts: [] }]

  - name: NoLeader fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_leader{pod="a"}', values: 0x30 }
      - { series: 'loopwatch_leader{pod="b"}', values: 0x30 }
    alert_rule_test:
      - alertname: LoopwatchNoLeader
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No worker is sending notifications.
              description: Check /readyz on a worker with the fleet role. Its log says why it cannot reach Kafka or catch up.
  - name: NoLeader is quiet when the lead changes hands
    interval: 1m
    input_series:
      - { series: 'loopwatch_leader{pod="a"}', values: 1x24 0x5 }
      - { series: 'loopwatch_leader{pod="b"}', values: 0x27 1x2 }
    alert_rule_test: [{ alertname: LoopwatchNoLeader, eval_time: 30m, exp_alerts: [] }]

  - name: NoEvents fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_read_events_total', values: 500x30 }
    alert_rule_test:
      - alertname: LoopwatchNoEvents
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: No audit event is arriving from any cluster.
              description: Check the log shippers, the name of the audit topic and the connection to Kafka. With the gateway, look for 401s in loopwatch_gateway_responses_total.
  - name: NoEvents is quiet when one of two workers is idle
    interval: 1m
    input_series:
      - { series: 'loopwatch_read_events_total{pod="a"}', values: 0x30 }
      - { series: 'loopwatch_read_events_total{pod="b"}', values: 0+60x30 }
    alert_rule_test: [{ alertname: LoopwatchNoEvents, eval_time: 30m, exp_alerts: [] }]

  - name: ExtractLagging fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_lag_records{role="extract"}', values: 50000x30 }
      - { series: 'loopwatch_read_records_total', values: 100x30 }
    alert_rule_test:
      - alertname: LoopwatchExtractLagging
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The unread audit records would take over 10 minutes to read.
              description: Add workers with the extract role, up to the number of partitions of the audit topic.
  - name: ExtractLagging is quiet when a large lag is only seconds of work
    interval: 1m
    input_series:
      - { series: 'loopwatch_lag_records{role="extract"}', values: 50000x30 }
      - { series: 'loopwatch_read_records_total', values: 0+600000x30 }
    alert_rule_test: [{ alertname: LoopwatchExtractLagging, eval_time: 30m, exp_alerts: [] }]

  - name: DetectLagging fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_lag_records{role="detect"}', values: 9000+500x30 }
    alert_rule_test:
      - alertname: LoopwatchDetectLagging
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Over 10,000 blocks of requests are waiting for the detectors.
              description: Add workers with the detect role, or give them more CPU. One cluster is never split between workers.
  - name: DetectLagging is quiet when a backlog drains
    interval: 1m
    input_series:
      - { series: 'loopwatch_lag_records{role="detect"}', values: 30000-1000x30 }
    alert_rule_test: [{ alertname: LoopwatchDetectLagging, eval_time: 30m, exp_alerts: [] }]

  - name: ClockHeld fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_partition_held_seconds{topic="k8s-audit", partition="3"}', values: 0+60x30 }
    alert_rule_test:
      - alertname: LoopwatchClockHeld
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, topic: k8s-audit, partition: '3' }
            exp_annotations:
              summary: Detection is waiting for partition 3 of k8s-audit.
              description: Check that the partition has a leader, and that the extract worker that owns it is reading.
  - name: ClockHeld is quiet when the wait is short
    interval: 1m
    input_series:
      - { series: 'loopwatch_partition_held_seconds{topic="k8s-audit", partition="3"}', values: 20x30 }
    alert_rule_test: [{ alertname: LoopwatchClockHeld, eval_time: 30m, exp_alerts: [] }]

  - name: RejectingRecords fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_rejected_records_total', values: 0+50x30 }
      - { series: 'loopwatch_read_records_total', values: 0+1000x30 }
    alert_rule_test:
      - alertname: LoopwatchRejectingRecords
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Over 1% of audit records cannot be read.
              description: The status page gives the reasons. The dead-letter topic has the position of each record.
  - name: RejectingRecords is quiet when rejects are rare
    interval: 1m
    input_series:
      - { series: 'loopwatch_rejected_records_total', values: 0+1x30 }
      - { series: 'loopwatch_read_records_total', values: 0+1000x30 }
    alert_rule_test: [{ alertname: LoopwatchRejectingRecords, eval_time: 30m, exp_alerts: [] }]

  - name: LostHistory fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_lost_records_total', values: 0x20 900x9 }
    alert_rule_test:
      - alertname: LoopwatchLostHistory
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Records were deleted from Kafka before they were read.
              description: Faults in that time may have been missed, so scan its log files. Raise the retention of the topic, or cure the lag.
  - name: LostHistory is quiet when an old loss is forgotten
    interval: 1m
    input_series:
      - { series: 'loopwatch_recent_lost_records', values: 900x20 300x9 }
      - { series: 'loopwatch_recent_recreated_topics', values: 1x30 }
    alert_rule_test: [{ alertname: LoopwatchLostHistory, eval_time: 30m, exp_alerts: [] }]
  - name: LostHistory fires for a topic that was made again
    interval: 1m
    input_series:
      - { series: 'loopwatch_recent_recreated_topics', values: 0x20 1x9 }
    alert_rule_test:
      - alertname: LoopwatchLostHistory
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Records were deleted from Kafka before they were read.
              description: Faults in that time may have been missed, so scan its log files. Raise the retention of the topic, or cure the lag.

  - name: DetectorFailing fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_cluster_detector_errors{detector="my-plugin"}', values: 0+1x30 }
    alert_rule_test:
      - alertname: LoopwatchDetectorFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, detector: my-plugin }
            exp_annotations:
              summary: The detector my-plugin keeps throwing.
              description: The status page has its message. The other detectors still run. Fix it, or set detectors.NAME.enabled to false.
  - name: DetectorFailing is quiet when it threw once
    interval: 1m
    input_series:
      - { series: 'loopwatch_cluster_detector_errors{detector="my-plugin"}', values: 1x24 2x5 }
    alert_rule_test: [{ alertname: LoopwatchDetectorFailing, eval_time: 30m, exp_alerts: [] }]

  - name: DeliveryFailing fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_receiver_failing{receiver="chat"}', values: 0x10 1x19 }
    alert_rule_test:
      - alertname: LoopwatchDeliveryFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: critical, receiver: chat }
            exp_annotations:
              summary: Notifications are not reaching chat.
              description: The log gives the reason. Notifications are kept, and sent when the receiver answers. Check a fix with loopwatch notify-test --receiver NAME.
  - name: DeliveryFailing is quiet when the receiver is briefly away
    interval: 1m
    input_series:
      - { series: 'loopwatch_receiver_failing{receiver="chat"}', values: 0x25 1x4 }
    alert_rule_test: [{ alertname: LoopwatchDeliveryFailing, eval_time: 30m, exp_alerts: [] }]

  - name: NotificationsRefused fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_notifications_refused_total{receiver="chat"}', values: 0x20 1x9 }
    alert_rule_test:
      - alertname: LoopwatchNotificationsRefused
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, receiver: chat }
            exp_annotations:
              summary: chat refused a notification, which will not be sent again.
              description: The log names the incident and the answer. Look the incident up on the status page.
  - name: NotificationsRefused is quiet when nothing is refused
    interval: 1m
    input_series:
      - { series: 'loopwatch_notifications_refused_total{receiver="chat"}', values: 0x30 }
    alert_rule_test: [{ alertname: LoopwatchNotificationsRefused, eval_time: 30m, exp_alerts: [] }]

  - name: TopicUnreadable fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_topic_unreadable_seconds{topic="eu",reason="DENIED"}', values: 60+60x30 }
    alert_rule_test:
      - alertname: LoopwatchTopicUnreadable
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: critical, topic: eu, reason: DENIED }
            exp_annotations:
              summary: The audit topic eu cannot be read (DENIED).
              description: Its clusters are not watched. Grant Read on it again, or repair its brokers, before retention removes what is unread.
  - name: TopicUnreadable is quiet when a leader has only just moved
    interval: 1m
    input_series:
      - { series: 'loopwatch_topic_unreadable_seconds{topic="eu",reason="DENIED"}', values: _x29 5 65 }
    alert_rule_test: [{ alertname: LoopwatchTopicUnreadable, eval_time: 30m, exp_alerts: [] }]

  - name: MemoryHidesFaults fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_cluster_over_budget{cluster="eu"}', values: 1x30 }
    alert_rule_test:
      - alertname: LoopwatchMemoryHidesFaults
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The memory budget may be hiding faults in 1 of the clusters.
              description: The status page names them. Raise engine.memoryBudgetMiB, or add workers with the detect role.
  - name: MemoryHidesFaults is quiet when the budget holds the cluster again
    interval: 1m
    input_series:
      - { series: 'loopwatch_cluster_over_budget{cluster="eu"}', values: 1x10 stale }
    alert_rule_test: [{ alertname: LoopwatchMemoryHidesFaults, eval_time: 30m, exp_alerts: [] }]

  - name: ConfigRefused fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_config_last_reload_successful', values: 1x10 0x19 }
    alert_rule_test:
      - alertname: LoopwatchConfigRefused
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The config file is refused, and an older one is in force.
              description: 'The log gives the line and the key. Mend it soon: a worker cannot start with it.'
  - name: ConfigRefused is quiet when the file is soon mended
    interval: 1m
    input_series:
      - { series: 'loopwatch_config_last_reload_successful', values: 1x25 0x2 1x1 }
    alert_rule_test: [{ alertname: LoopwatchConfigRefused, eval_time: 30m, exp_alerts: [] }]

  - name: RestartNeeded fires
    interval: 1m
    input_series:
      - { series: 'loopwatch_config_restart_needed{key="kafka"}', values: 1x40 }
    alert_rule_test:
      - alertname: LoopwatchRestartNeeded
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning, key: kafka }
            exp_annotations:
              summary: A change to kafka in the config file is not in force.
              description: Workers read this key only when they start. Restart them.
  - name: RestartNeeded is quiet when a rollout may be under way
    interval: 1m
    input_series:
      - { series: 'loopwatch_config_restart_needed{key="kafka"}', values: _x30 1x9 }
    alert_rule_test: [{ alertname: LoopwatchRestartNeeded, eval_time: 40m, exp_alerts: [] }]
