# What RAGFlow gives its own sandbox service, and the override must take away.
services:
  sandbox-executor-manager:
    image: original
    profiles: [sandbox]
    privileged: true
    ports: ["9385:9385"]
    volumes: [/var/run/docker.sock:/var/run/docker.sock]
    env_file: passwords.env
    environment: [SANDBOX_EXECUTOR_MANAGER_POOL_SIZE=3]
    security_opt: ["no-new-privileges:true"]
    networks: [product]
  ragflow:
    image: original
    profiles: [cpu]
networks:
  product:
