# The backend, a worker and Redis, for a Label Studio that runs elsewhere. See docs/running.md.

x-lewidi: &lewidi
  build: .
  init: true
  restart: unless-stopped
  environment:
    LABEL_STUDIO_URL: ${LABEL_STUDIO_URL:-http://host.docker.internal:8080}
    LABEL_STUDIO_API_KEY: ${LABEL_STUDIO_API_KEY:?Set it to a Label Studio token}
    BASIC_AUTH_USER: ${BASIC_AUTH_USER:-lewidi}
    BASIC_AUTH_PASS: ${BASIC_AUTH_PASS:?Set it to a password for the backend}
    REDIS_URL: redis://redis:6379
    LEWIDI_CONFIG: /config/lewidi.toml
  volumes:
    - data:/data
    - type: bind
      source: ./lewidi.toml
      target: /config/lewidi.toml
      read_only: true
      bind:
        create_host_path: false
  extra_hosts:
    - host.docker.internal:host-gateway
  depends_on:
    redis:
      condition: service_healthy

services:
  backend:
    <<: *lewidi
    ports:
      - ${LEWIDI_BIND:-127.0.0.1}:9090:9090

  worker:
    <<: *lewidi
    command: [lewidi, worker]
    healthcheck:
      disable: true

  # It holds only which projects wait for a job, so it saves nothing.
  redis:
    image: redis:7-alpine
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
