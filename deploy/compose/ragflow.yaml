# Replaces RAGFlow's sandbox service. In RAGFlow's docker/ directory, with
# GLOVEBOX_SOURCE naming this repository, and `sandbox` added to COMPOSE_PROFILES
# in .env (the flag --profile would replace the profiles that RAGFlow needs):
#
#   docker compose -f docker-compose.yml -f $GLOVEBOX_SOURCE/deploy/compose/ragflow.yaml up -d
services:
  sandbox-executor-manager:
    image: glovebox
    build: ${GLOVEBOX_SOURCE:?the path of Glovebox's repository}
    command: [serve, --config, /etc/glovebox/ragflow.toml]
    # The original is privileged, holds the Docker socket, publishes its port and
    # is given all of RAGFlow's passwords.
    privileged: false
    volumes: !reset []
    ports: !reset []
    env_file: !reset []
    environment: !override
      SANDBOX_TIMEOUT: ${SANDBOX_TIMEOUT:-10s}
      SANDBOX_MAX_MEMORY: ${SANDBOX_MAX_MEMORY:-256m}
      GLOVEBOX_ALLOW_HOSTS: ${GLOVEBOX_ALLOW_HOSTS:-}
    cap_drop: [ALL]
    security_opt: !override
      - no-new-privileges:true
      - systempaths=unconfined
      - seccomp=${GLOVEBOX_SOURCE}/deploy/container/seccomp.json
      - apparmor=glovebox-container
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:9385/readyz"]
