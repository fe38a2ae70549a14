# Glovebox by itself, on this machine's loopback:
#
#   GLOVEBOX_API_KEY=… docker compose -f deploy/compose/glovebox.yaml up --detach
name: glovebox

services:
  glovebox:
    image: glovebox
    build: ../..
    environment:
      GLOVEBOX_API_KEY: ${GLOVEBOX_API_KEY:?choose a key}
    ports: ["127.0.0.1:9385:9385"]
    volumes: [data:/var/lib/glovebox]
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      - systempaths=unconfined
      - seccomp=../container/seccomp.json
      - apparmor=glovebox-container
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:9385/readyz"]
    stop_grace_period: 16m # it stops as soon as its calls have ended and its sessions are saved
    restart: unless-stopped

volumes:
  data:
