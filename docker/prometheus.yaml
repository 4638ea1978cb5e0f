global:
  scrape_interval: 15s
rule_files: [rules.yaml]
alerting:
  alertmanagers:
    - static_configs:
        - targets: ['alertmanager:9093']
scrape_configs:
  - job_name: loopwatch
    static_configs:
      - targets: ['loopwatch:9480']
