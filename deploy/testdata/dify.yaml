# What Dify gives its own sandbox service, and the override must take away.
services:
  sandbox:
    image: original
    volumes: [./conf:/conf]
    env_file: passwords.env
    environment: { GIN_MODE: release }
    networks: [product]
networks:
  product: { internal: true }
