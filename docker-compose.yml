# `deploy/up.sh` makes the three secrets and starts all of this. docs/deploy.md describes it.
name: shardrank

x-build: &build { context: ., dockerfile: deploy/Dockerfile }
# Without nocopy, Docker gives an empty volume back to the image's user whenever it makes a container.
x-exchange: &exchange { type: volume, source: spill, target: /var/spill, volume: { nocopy: true } }

x-service: &service
  build: *build
  user: ${SHARDRANK_USER:-1000:1000}
  environment: &environment
    SHARDRANK_REDIS: redis://redis:6379
    SHARDRANK_REDIS_PASSWORD: ${REDIS_PASSWORD:?run deploy/up.sh, or set it to a password}
    SHARDRANK_TOKEN: ${SHARDRANK_TOKEN:?run deploy/up.sh, or set it to a long random string}
    SHARDRANK_LISTEN: "*:7070"
    SHARDRANK_DATA_ROOT: ${SHARDRANK_DATA_ROOT:-/srv/shardrank}
    SHARDRANK_SPILL: /var/spill
    TMPDIR: /tmp
  volumes:
    # The same path inside and out, so that workers read a client's files directly and nothing is uploaded.
    - ${SHARDRANK_DATA_ROOT:-/srv/shardrank}:${SHARDRANK_DATA_ROOT:-/srv/shardrank}
    - *exchange
    # A volume for each container, and not a tmpfs: what a task puts here did not fit in memory.
    - /tmp
  depends_on:
    redis: { condition: service_healthy }
    owner: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:7070/readyz').then((answer) => process.exit(answer.ok ? 0 : 1))"]
    interval: 10s
    timeout: 5s
    start_period: 10s
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 60s

x-worker: &worker
  <<: *service
  environment:
    <<: *environment
    SHARDRANK_THREADS: ${WORKER_THREADS:-2}
    SHARDRANK_MEMORY: ${WORKER_MEMORY:-1GB}
    # stop_grace_period, less the time to hand unfinished tasks back.
    SHARDRANK_DRAIN_TIMEOUT: 55s

services:
  # Docker makes a missing data folder, and a new volume, as root. This gives them to the services' user, and exits.
  # A data folder that holds anything, or that is not root's, keeps its owner.
  owner:
    build: *build
    user: "0:0"
    entrypoint: [sh, -ec]
    command:
      - |
        find /data -maxdepth 0 -user 0 -empty -exec chown "$$OWNER" {} +
        [ "$$(stat -c %u /var/spill)" = "$${OWNER%:*}" ] || chown -R "$$OWNER" /var/spill
    environment:
      OWNER: ${SHARDRANK_USER:-1000:1000}
    volumes:
      - ${SHARDRANK_DATA_ROOT:-/srv/shardrank}:/data
      - *exchange
    network_mode: none
    read_only: true
    cap_drop: [ALL]
    cap_add: [CHOWN, DAC_OVERRIDE]
    security_opt: ["no-new-privileges:true"]
  redis:
    image: redis:7.4-alpine
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory
      - ${REDIS_MEMORY:-1gb}
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?run deploy/up.sh, or set it to a password}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli -h 127.0.0.1 ping | grep -q PONG"]
      interval: 2s
      retries: 60
    restart: unless-stopped

  coordinator:
    <<: *service
    command: [coordinator]
    ports: ["${PUBLISH_ADDRESS:-127.0.0.1}:7070:7070"]

  mapper:
    <<: *worker
    command: [mapper]
    deploy: { replicas: "${MAPPERS:-2}" }

  reducer:
    <<: *worker
    command: [reducer]
    deploy: { replicas: "${REDUCERS:-2}" }

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    # Prometheus has no login, so it stays on loopback.
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/up.sh, or set it to a password}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/shardrank.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/shardrank.json:/etc/grafana/dashboards/shardrank.json:ro
      - grafana:/var/lib/grafana
    ports: ["${PUBLISH_ADDRESS:-127.0.0.1}:3000:3000"]
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  redis:
  spill:
  prometheus:
  grafana:
