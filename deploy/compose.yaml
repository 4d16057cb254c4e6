# One control worker, one API server and one host, on a Temporal cluster that you already have.
# Beside this file: temporal.config.ts, with `api.address: "0.0.0.0"` and S3 artifacts, and .env with TEMPORAL_ADDRESS.
x-jidoka: &jidoka
  build: { context: .., dockerfile: deploy/Dockerfile }
  env_file: .env
  restart: unless-stopped
  stop_grace_period: 30s
  configs:
    - { source: config, target: /etc/jidoka/temporal.config.ts }

services:
  control:
    <<: *jidoka
    command: [worker, --role, control]

  api:
    <<: *jidoka
    command: [serve]
    ports: ["127.0.0.1:7420:7420"]

  host:
    <<: *jidoka
    command: [worker, --role, host]
    volumes: ["host-state:/var/lib/jidoka"]
    # The sandbox makes namespaces of its own, which Docker's default profiles forbid.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

configs:
  config: { file: ./temporal.config.ts }

volumes:
  host-state:
