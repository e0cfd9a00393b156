# Goldrun for a team. Settings go in .env, and secrets for installs in worker.env. See docs/deploying.md.
name: goldrun

x-goldrun: &goldrun
  image: ${GOLDRUN_IMAGE:-goldrun}
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  env_file:
    - { path: .env, required: false }
  environment: &environment
    GOLDRUN_HOME: /data
    GOLDRUN_LOG_FORMAT: ${GOLDRUN_LOG_FORMAT:-json}
    GOLDRUN_SANDBOX: docker
  logging: &logging
    driver: json-file
    options: { max-size: 20m, max-file: "5" }

services:
  secrets:
    image: ${GOLDRUN_IMAGE:-goldrun}
    pull_policy: never
    build:
      context: .
      args:
        BASE_IMAGE: ${GOLDRUN_BASE_IMAGE:-python:3.12-slim}
    command: make-secrets
    user: root
    network_mode: none
    volumes:
      - secrets:/secrets

  postgres:
    image: ${GOLDRUN_POSTGRES_IMAGE:-postgres:17}
    restart: unless-stopped
    logging: *logging
    command: postgres -c max_connections=300 # The site may hold 128, and each worker about a dozen.
    shm_size: 256m
    environment:
      POSTGRES_USER: goldrun
      POSTGRES_PASSWORD_FILE: /secrets/postgres
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/secrets:ro
    healthcheck:
      # Over TCP, because the server that sets up a new database listens on its socket alone.
      test: pg_isready --host 127.0.0.1 --username goldrun
      interval: 3s
      retries: 40
    depends_on:
      secrets: { condition: service_completed_successfully }

  # It keeps nothing on disk: the queue is in the database, and messages only wake the workers.
  redis:
    image: ${GOLDRUN_REDIS_IMAGE:-redis:7}
    restart: unless-stopped
    logging: *logging
    user: redis
    command:
      - sh
      - -c
      - echo "requirepass $$(cat /secrets/redis)" > /tmp/redis.conf && exec redis-server /tmp/redis.conf --save ''
    volumes:
      - secrets:/secrets:ro
    healthcheck:
      test: REDISCLI_AUTH=$$(cat /secrets/redis) redis-cli ping | grep -q PONG
      interval: 3s
      retries: 40
    depends_on:
      secrets: { condition: service_completed_successfully }

  web:
    <<: *goldrun
    command: goldrun serve --no-worker --host 0.0.0.0
    ports:
      - ${GOLDRUN_BIND:-127.0.0.1:8000}:8000
    volumes:
      - web:/data
      - secrets:/secrets:ro
    healthcheck:
      test: python3 -c 'import urllib.request; urllib.request.build_opener(urllib.request.ProxyHandler({})).open("http://127.0.0.1:8000/healthz", timeout=10)'
      interval: 10s
      start_period: 5m
    depends_on: &stores
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }

  worker:
    <<: *goldrun
    command: goldrun worker
    user: root # Whoever reaches the engine's socket is root on its host anyway.
    env_file:
      - { path: .env, required: false }
      - { path: worker.env, required: false }
    environment:
      <<: *environment
      DOCKER_HOST: unix:///var/run/docker.sock
    volumes:
      - worker:/data
      - secrets:/secrets:ro
      - ${GOLDRUN_DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    healthcheck:
      test: goldrun doctor docker database broker
      interval: 30s
      timeout: 60s
    depends_on: *stores

  scheduler:
    <<: *goldrun
    command: goldrun worker --scheduler
    volumes:
      - secrets:/secrets:ro
    healthcheck:
      test: goldrun doctor database broker
      interval: 30s
      timeout: 60s
    depends_on: *stores

volumes:
  postgres:
  secrets:
  web:
  worker:
