# A trial on one machine, with the bundled recording. Everything is published on loopback only.
# When the recording ends, the graphs go flat and LoopwatchNoEvents fires.
name: loopwatch

services:
  kafka:
    image: apache/kafka:4.3.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_NUM_PARTITIONS: 6
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, 'kafka:9092', --list]
      interval: 10s
      timeout: 30s
      retries: 12

  # The recording arrives through the Kafka topic, as a log shipper would send it.
  replay:
    image: apache/kafka:4.3.0
    depends_on:
      kafka: { condition: service_healthy }
    volumes:
      - ../test/recordings:/recordings:ro
      - ./replay.sh:/replay.sh:ro
    entrypoint: [sh, /replay.sh, 'kafka:9092', /recordings/faulty-cut.log.gz]

  loopwatch:
    build: { context: .., dockerfile: docker/Dockerfile }
    command: [run, --brokers, 'kafka:9092', --listen, '0.0.0.0:9480', --config, /etc/loopwatch/loopwatch.yaml]
    depends_on:
      kafka: { condition: service_healthy }
    environment:
      ALERTMANAGER_URL: http://alertmanager:9093
    volumes:
      - ./loopwatch.yaml:/etc/loopwatch/loopwatch.yaml:ro
    ports: ['127.0.0.1:9480:9480']
    read_only: true
    stop_grace_period: 60s

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/loopwatch/files/rules.yaml:/etc/prometheus/rules.yaml:ro
    ports: ['127.0.0.1:9090:9090']

  alertmanager:
    image: prom/alertmanager:v0.28.1
    volumes:
      - ./alertmanager.yaml:/etc/alertmanager/alertmanager.yml:ro
    ports: ['127.0.0.1:9093:9093']

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: 'true'
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/loopwatch-fleet.json
    volumes:
      - ./grafana-datasources.yaml:/etc/grafana/provisioning/datasources/loopwatch.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/loopwatch.yaml:ro
      - ../helm/loopwatch/files/dashboards:/etc/grafana/dashboards:ro
    ports: ['127.0.0.1:3000:3000']
