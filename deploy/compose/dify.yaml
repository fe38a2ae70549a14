# Replaces Dify's sandbox service. In Dify's docker/ directory, with
# GLOVEBOX_SOURCE naming this repository:
#
#   docker compose -f docker-compose.yaml -f $GLOVEBOX_SOURCE/deploy/compose/dify.yaml up -d
services:
  sandbox:
    image: glovebox
    build: ${GLOVEBOX_SOURCE:?the path of Glovebox's repository}
    command: [serve, --config, /etc/glovebox/dify.toml]
    volumes: !reset []
    ports: !reset []
    env_file: !reset []
    environment: !override
      GLOVEBOX_API_KEY: ${CODE_EXECUTION_API_KEY:?the key that Dify sends, from its .env}
      GLOVEBOX_LIMITS_TIMEOUT: ${SANDBOX_WORKER_TIMEOUT:-15}s
      # For packages on demand: Dify's sandbox network has no other way out.
      HTTPS_PROXY: ${SANDBOX_HTTPS_PROXY:-http://ssrf_proxy:3128}
      PIP_INDEX_URL: ${PIP_MIRROR_URL:-}
    cap_drop: [ALL]
    security_opt: !override
      - no-new-privileges:true
      - systempaths=unconfined
      - seccomp=${GLOVEBOX_SOURCE}/deploy/container/seccomp.json
      - apparmor=glovebox-container
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:8194/readyz"]
