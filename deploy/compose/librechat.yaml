# Gives LibreChat a code interpreter. In LibreChat's directory, with GLOVEBOX_SOURCE
# naming this repository, and the keys in .env as docs/deployment.md has them:
#
#   docker compose -f docker-compose.yml -f $GLOVEBOX_SOURCE/deploy/compose/librechat.yaml up -d
services:
  api:
    environment:
      LIBRECHAT_CODE_BASEURL: http://glovebox:9385/librechat
      CODEAPI_JWT_ENABLED: "true"
    depends_on: [glovebox]
    networks: [default, glovebox]

  glovebox:
    image: glovebox
    build: ${GLOVEBOX_SOURCE:?the path of Glovebox's repository}
    command: [serve, --config, /etc/glovebox/librechat.toml]
    environment:
      GLOVEBOX_LIBRECHAT_PUBLIC_KEY: ${GLOVEBOX_LIBRECHAT_PUBLIC_KEY:-}
      GLOVEBOX_API_KEY: ${LIBRECHAT_CODE_API_KEY:-} # for a LibreChat that has no tokens yet
      GLOVEBOX_ALLOW_HOSTS: ${GLOVEBOX_ALLOW_HOSTS:-}
    # Not LibreChat's default network, where MongoDB asks for no password.
    networks: [glovebox]
    volumes: [glovebox:/var/lib/glovebox]
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      - systempaths=unconfined
      - seccomp=${GLOVEBOX_SOURCE}/deploy/container/seccomp.json
      - apparmor=glovebox-container
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:9385/readyz"]
    stop_grace_period: 16m # it stops as soon as its calls have ended and its sessions are saved
    restart: unless-stopped

networks:
  glovebox:

volumes:
  glovebox:
