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
      GLOVEBOX_ALLOW_HOSTS: ${GLOVEBOX_ALLOW_HOSTS:-}
      # For packages on demand, and for listed hosts on port 443: Dify's proxy tunnels to no other.
      HTTPS_PROXY: ${SANDBOX_HTTPS_PROXY:-http://ssrf_proxy:3128}
      PIP_INDEX_URL: ${PIP_MIRROR_URL:-}
    # Glovebox checks the address of each listed host, and Dify's sandbox network resolves no
    # outside name. So the server gets a network that does, but only if hosts are listed.
    networks: ["glovebox${GLOVEBOX_ALLOW_HOSTS:+_outbound}"]
    cap_drop: [ALL]
    security_opt: !override
      - no-new-privileges:true
      - systempaths=unconfined
      - seccomp=${GLOVEBOX_SOURCE}/deploy/container/seccomp.json
      - apparmor=glovebox-container
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:8194/readyz"]

networks:
  glovebox: { internal: true }
  glovebox_outbound: {}
