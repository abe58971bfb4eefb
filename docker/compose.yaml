# The whole cluster on one host. docs/cluster.md says how to start it.
name: packgate

x-keys: &keys
  AWS_ACCESS_KEY_ID: packgate
  AWS_SECRET_ACCESS_KEY: ${PACKGATE_SECRET:?Set PACKGATE_SECRET to a long random word}

x-packgate: &packgate
  init: true
  restart: unless-stopped
  environment:
    <<: *keys
    AWS_ENDPOINT_URL: http://store:8333
    PACKGATE_DATABASE_URL: postgresql://packgate:${PACKGATE_SECRET}@database/packgate
    PACKGATE_BROKER_URL: redis://broker:6379/0
    PACKGATE_STORE_URL: s3://packgate
    HF_TOKEN: ${HF_TOKEN:-}
  depends_on:
    database: {condition: service_healthy}
    broker: {condition: service_started}
    store: {condition: service_healthy}

services:
  api:
    <<: *packgate
    build: {context: .., dockerfile: docker/Dockerfile, target: api}
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["api:/data"]

  worker:
    <<: *packgate
    build: {context: .., dockerfile: docker/Dockerfile, target: worker}
    stop_grace_period: 30s
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  database:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: packgate
      POSTGRES_PASSWORD: ${PACKGATE_SECRET}
    volumes: ["database:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, packgate]
      interval: 5s

  broker:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, ""]

  store:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only its S3 gateway is open to the other containers.
    command: server -s3 -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0 -master.telemetry=false
    environment: *keys
    volumes: ["store:/data"]
    healthcheck:
      test: [CMD-SHELL, "echo s3.bucket.list | weed shell | grep -q packgate || { echo s3.bucket.create -name packgate | weed shell; false; }"]
      interval: 10s
      start_period: 60s

volumes:
  api:
  database:
  store:
