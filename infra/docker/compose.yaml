# MinIO, Iceberg's REST catalog and sinter, for trying it out. Its ports are on loopback, and its secrets are not secret.
#   docker compose -f infra/docker/compose.yaml up
# The console is at http://localhost:8420, with the token console-token.
name: sinter

x-credentials: &credentials
  AWS_ACCESS_KEY_ID: minio-user
  AWS_SECRET_ACCESS_KEY: minio-password
  AWS_REGION: us-east-1

x-sinter: &sinter
  build: { context: ../.., dockerfile: infra/docker/Dockerfile }
  environment:
    <<: *credentials
    SINTER_CATALOG: http://catalog:8181
    SINTER_CATALOG_PROP: s3.endpoint=http://minio:9000
    SINTER_WEBHOOK_TOKEN: webhook-token
    SINTER_CONSOLE_TOKEN: console-token
    SINTER_MEMORY: 2GB

services:
  minio:
    image: quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z
    entrypoint: [sh, -c, "mkdir -p /data/warehouse && exec minio server /data"]
    environment:
      MINIO_ROOT_USER: minio-user
      MINIO_ROOT_PASSWORD: minio-password
      MINIO_UPDATE: "off"
      MINIO_NOTIFY_WEBHOOK_ENABLE_SINTER: "on"
      MINIO_NOTIFY_WEBHOOK_ENDPOINT_SINTER: http://sinter:8420/events
      MINIO_NOTIFY_WEBHOOK_AUTH_TOKEN_SINTER: webhook-token
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["warehouse:/data"]

  catalog:
    image: apache/iceberg-rest-fixture:1.10.0
    environment:
      <<: *credentials
      CATALOG_WAREHOUSE: s3://warehouse
      CATALOG_IO__IMPL: org.apache.iceberg.aws.s3.S3FileIO
      CATALOG_S3_ENDPOINT: http://minio:9000
      CATALOG_S3_PATH__STYLE__ACCESS: "true"
    ports: ["127.0.0.1:8181:8181"]
    depends_on: [minio]

  sinter:
    <<: *sinter
    restart: unless-stopped
    stop_grace_period: 45s
    ports: ["127.0.0.1:8420:8420"]
    volumes: ["state:/var/lib/sinter"]
    depends_on: [catalog]

  # It runs again until MinIO answers.
  connect:
    <<: *sinter
    command: [connect, warehouse]
    restart: on-failure
    depends_on: [sinter]

volumes:
  warehouse:
  state:
