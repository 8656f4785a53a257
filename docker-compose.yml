# A cluster on one Docker host. docs/cluster.md explains it.
#
#   export OUTCORE_TOKEN=t$(openssl rand -hex 16)
#   docker compose up --detach --scale worker=3
#   docker compose run --rm submit workers

x-environment: &environment
  OUTCORE_SERVER: nats://nats:4222
  OUTCORE_TOKEN: ${OUTCORE_TOKEN:?set OUTCORE_TOKEN to a secret}
  OUTCORE_MEMORY: ${OUTCORE_MEMORY:-1GiB}

x-worker: &worker
  environment: *environment
  volumes:
    - /data # each replica gets a volume of its own
    - durable:/durable
  depends_on:
    nats:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 40s

services:
  nats:
    image: nats:2-alpine
    command: [--config, /etc/outcore-nats.conf, --auth, "${OUTCORE_TOKEN:?set OUTCORE_TOKEN to a secret}"]
    configs:
      - source: nats
        target: /etc/outcore-nats.conf
    volumes:
      - nats:/data
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8222/healthz"]
      interval: 5s
    restart: unless-stopped

  worker:
    <<: *worker
    build: .
    command: [worker, --store, /data, --durable, /durable, --http, "0.0.0.0:8222", --json]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      target: gpu
    command: [worker, --store, /data, --durable, /durable, --http, "0.0.0.0:8222", --json, --device, auto]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  submit:
    build: .
    profiles: [client]
    entrypoint: [submit]
    command: [workers]
    environment: *environment
    user: ${OUTCORE_USER:-1000:1000}
    working_dir: /files
    volumes:
      - ${OUTCORE_FILES:-.}:/files
    healthcheck:
      disable: true

configs:
  nats:
    content: |
      http: 127.0.0.1:8222
      jetstream { store_dir: /data, sync_interval: always }

volumes:
  nats:
  durable:
