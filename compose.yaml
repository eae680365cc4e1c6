# Two nodes of the tree in ./workforce, on PostgreSQL and Temporal. docs/deploy.md says how to start it.
name: workforce

x-node: &node
  build: .
  restart: unless-stopped
  # It reaps what the shell tool leaves behind.
  init: true
  # A node gives its steps 25 seconds to finish.
  stop_grace_period: 35s
  environment:
    # This server has no certificate, and is reached only over the network that Compose makes for these services.
    WORKFORCE_STATE: postgres://workforce@postgres/workforce?sslmode=disable
    WORKFORCE_TEMPORAL: temporal:7233
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    WORKFORCE_TOKEN: ${WORKFORCE_TOKEN:?set WORKFORCE_TOKEN}
    # These are passed on where they are set.
    WORKFORCE_CALLER_TOKEN:
    WORKFORCE_MODEL:
    ANTHROPIC_API_KEY:
    OPENAI_API_KEY:
  volumes:
    - ./workforce:/project/workforce:ro
  depends_on:
    postgres:
      condition: service_healthy
    temporal:
      condition: service_healthy

services:
  node-1:
    <<: *node
    ports: ["127.0.0.1:8081:8080"]

  node-2:
    <<: *node
    ports: ["127.0.0.1:8082:8080"]

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: workforce
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, which the server does not listen on while it is being set up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, workforce]
      interval: 3s
      retries: 20

  # Temporal's single-process server. In production, use a Temporal cluster or Temporal Cloud.
  temporal:
    image: temporalio/temporal:1.7.0
    # A new volume belongs to root.
    user: root
    restart: unless-stopped
    command: [server, start-dev, --ip, 0.0.0.0, --db-filename, /data/temporal.db]
    ports: ["127.0.0.1:8233:8233"]
    volumes:
      - temporal:/data
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace, default]
      interval: 3s
      retries: 20

volumes:
  postgres:
  temporal:
