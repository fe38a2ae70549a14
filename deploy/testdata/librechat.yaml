# The shape of LibreChat's own services, which name no network.
services:
  api:
    image: original
    depends_on: [mongodb]
    environment: [HOST=0.0.0.0]
  mongodb:
    image: original
