# What the two files beside this one share. They differ only in where the secrets come from.
services:
  postbridge:
    build: ../..
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Longer than POSTBRIDGE_SHUTDOWN_SECONDS, so that mail under way is finished rather than repeated.
    stop_grace_period: 40s
    environment:
      POSTBRIDGE_PUBLIC_URL:
      POSTBRIDGE_REDIS_START:
      OTEL_EXPORTER_OTLP_ENDPOINT:

  web:
    extends: postbridge
    command: [serve, --only, web]
    # For a proxy on this machine, which adds TLS.
    ports: ["127.0.0.1:5200:5200"]

  worker:
    extends: postbridge
    command: [serve, --only, worker]
    deploy:
      replicas: ${WORKERS:-2}
