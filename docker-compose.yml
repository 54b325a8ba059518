# The cluster on one host. docs/cluster.md says how to start it, and what has and has not been run.
name: spillover

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-environment: &environment
  SPILLOVER_DATA: /data
  SPILLOVER_KAFKA: kafka:9092
  SPILLOVER_DATABASE: postgresql://spillover@postgres/spillover
  PGPASSWORD: ${POSTGRES_PASSWORD:?Put a password in .env}
  # Every address of the container. Only those under `ports` reach the host.
  SPILLOVER_HOST: 0.0.0.0
  SPILLOVER_PORT: "8750"
  SPILLOVER_WORKER_PORT: "8751"
  SPILLOVER_PUBLIC_URL: ${SPILLOVER_PUBLIC_URL:-http://localhost:8750}
  # Unset, the services share the one that they make in /data.
  SPILLOVER_PSEUDONYM_KEY: ${SPILLOVER_PSEUDONYM_KEY:-}
  SPILLOVER_ALERTS__NOTIFY: ${SPILLOVER_ALERTS__NOTIFY:-}

x-spillover: &spillover
  <<: *service
  image: spillover:local
  pull_policy: never
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  cap_drop: [ALL]
  stop_grace_period: 60s
  environment: *environment
  volumes:
    - data:/data
    - ./deploy/settings:/etc/spillover:ro
  depends_on:
    kafka: { condition: service_healthy }
    postgres: { condition: service_healthy }

x-check: &check
  interval: 15s
  timeout: 10s
  retries: 4
  start_period: 90s

x-worker: &worker
  <<: *spillover
  healthcheck:
    <<: *check
    test:
      - CMD
      - python
      - -c
      - import os, urllib.request as u; u.urlopen(f"http://127.0.0.1:{os.environ['SPILLOVER_WORKER_PORT']}/readyz")

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # A group that forgets its offsets starts again from the oldest record, and dead letters are kept for 30 days.
      KAFKA_OFFSETS_RETENTION_MINUTES: "50400"
      # A lone broker has no replica, so a write must be on its disk before it is confirmed.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      <<: *check
      timeout: 30s
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]

  postgres:
    <<: *service
    image: postgres:17.6-bookworm
    user: postgres
    # Its log would otherwise quote the rows of a statement that fails.
    command: [postgres, -c, shared_buffers=512MB, -c, max_wal_size=4GB, -c, log_error_verbosity=terse]
    shm_size: 256mb
    environment:
      POSTGRES_USER: spillover
      POSTGRES_DB: spillover
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put a password in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *check
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, spillover]

  scoring:
    <<: *worker
    command: [worker, scoring]

  windowing:
    <<: *worker
    command: [worker, windowing]

  estimator:
    <<: *worker
    command: [worker, estimator]

  serve:
    <<: *spillover
    command: [serve]
    environment:
      <<: *environment
      SPILLOVER_PASSWORD: ${SPILLOVER_PASSWORD:?Put a password of 12 characters or more in .env}
      SPILLOVER_HOSTNAMES: '["serve"]'
    ports: ["127.0.0.1:8750:8750"]
    healthcheck:
      <<: *check
      test:
        - CMD
        - python
        - -c
        - import os, urllib.request as u; u.urlopen(f"http://127.0.0.1:{os.environ['SPILLOVER_PORT']}/readyz")

  telegram:
    <<: *worker
    profiles: [telegram]
    command: [ingest, telegram]
    environment:
      <<: *environment
      SPILLOVER_TELEGRAM__API_ID: ${SPILLOVER_TELEGRAM__API_ID:-}
      SPILLOVER_TELEGRAM__API_HASH: ${SPILLOVER_TELEGRAM__API_HASH:-}

  x:
    <<: *worker
    profiles: [x]
    command: [ingest, x]
    environment:
      <<: *environment
      SPILLOVER_X__BEARER_TOKEN: ${SPILLOVER_X__BEARER_TOKEN:-}

  simulation:
    <<: *worker
    profiles: [demo]
    command: [worker, simulation]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.external-url=http://localhost:9090
    secrets: [spillover_password]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --web.external-url=http://localhost:9093
    volumes:
      - ./deploy/alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager
    ports: ["127.0.0.1:9093:9093"]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9093/-/ready"]

  grafana:
    <<: *service
    image: grafana/grafana:12.2.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Put a password in .env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

secrets:
  spillover_password:
    environment: SPILLOVER_PASSWORD

volumes:
  data:
  kafka:
  postgres:
  prometheus:
  alertmanager:
  grafana:
