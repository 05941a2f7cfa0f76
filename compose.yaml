# The backend, a worker and Redis, for a Label Studio that runs elsewhere.
# docs/how-to/run-it-for-a-team.md has the steps.

x-lewidi: &lewidi
  build: .
  init: true
  restart: unless-stopped
  # It stays the image's user, and may write to ./config as a member of your group.
  group_add:
    - ${LEWIDI_GID:?Put LEWIDI_GID in .env and lewidi.toml in ./config, as docs/how-to/run-it-for-a-team.md says}
  # For chat models' keys, whose variables the settings name.
  env_file:
    - path: .env
      required: false
  environment:
    LABEL_STUDIO_URL: ${LABEL_STUDIO_URL:-http://localhost:8080}
    LABEL_STUDIO_API_KEY: ${LABEL_STUDIO_API_KEY:?Set it to a Label Studio token}
    BASIC_AUTH_USER: ${BASIC_AUTH_USER:-lewidi}
    BASIC_AUTH_PASS: ${BASIC_AUTH_PASS:?Set it to a password for the backend}
    HF_TOKEN:
    OPENAI_API_KEY:
    PORT: 9090
    REDIS_URL: redis://redis:6379
    LEWIDI_CONFIG: /config/lewidi.toml
    LEWIDI_DATA_DIR: /data
    LEWIDI_LOCALHOST: host.docker.internal
  volumes:
    - data:/data
    # A folder, as a file that is mounted alone cannot be replaced.
    - type: bind
      source: ./config
      target: /config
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
