# docs/deployment.md has the settings that this image must be run with.
ARG GO_IMAGE=docker.io/library/golang:1.26-trixie
ARG BASE_IMAGE=docker.io/library/debian:trixie-slim

FROM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X glovebox/internal/server.version=$VERSION" -o /glovebox ./cmd/glovebox

FROM $BASE_IMAGE
# Chromium exports reports, in the scripts that Noto covers. curl is for health checks.
# libgomp1 is for on-demand packages such as LightGBM, and libfribidi0 lets PIL shape Indic and Arabic text.
# The second line is for the shell.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends \
    ca-certificates chromium curl fonts-noto-color-emoji fonts-noto-core libfribidi0 libgomp1 nodejs npm python3 tzdata \
    bc bzip2 file jq procps sqlite3 unzip xz-utils zip \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /var/lib/glovebox glovebox \
 && install -d -o glovebox -g glovebox /var/cache/glovebox /var/lib/glovebox
COPY --from=build /glovebox /usr/local/bin/glovebox
COPY deploy/container/*.toml /etc/glovebox/

USER 10001:10001
ENV GLOVEBOX_CACHE_DIR=/var/cache/glovebox GLOVEBOX_DATA_DIR=/var/lib/glovebox
RUN npm_config_cache=/tmp/npm glovebox setup && rm -rf /tmp/npm

WORKDIR /var/lib/glovebox
EXPOSE 9385
ENTRYPOINT ["glovebox"]
CMD ["serve", "--listen", "0.0.0.0:9385"]
