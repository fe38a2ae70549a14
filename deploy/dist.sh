#!/bin/bash
# Builds a release into dist/: for each architecture a static binary and a .deb,
# then the Python client's wheel, the TypeScript client's tarball and the checksums.
#
#   [VERSION=1.2.3] [ARCHES="amd64 arm64"] [DIST=dist] deploy/dist.sh
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

version=${VERSION:-$(sed -n 's/^appVersion: //p' deploy/helm/glovebox/Chart.yaml)}
mkdir -p "${DIST:=dist}"
dist=$(realpath "$DIST")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/devtool" ./tools/devtool

build() { # ARCH OUTPUT
  CGO_ENABLED=0 GOOS=linux GOARCH=$1 go build -trimpath \
    -ldflags "-s -w -X glovebox/internal/server.version=$version" -o "$2" ./cmd/glovebox
}

package() { # ARCH
  local root=$work/$1
  install -D -m 755 "$dist/glovebox-linux-$1" "$root/usr/bin/glovebox"
  install -D -m 644 deploy/debian/glovebox.service "$root/usr/lib/systemd/system/glovebox.service"
  install -D -m 644 deploy/debian/apparmor "$root/usr/share/glovebox/apparmor"
  install -D -m 644 deploy/debian/config.toml "$root/etc/glovebox/config.toml"
  install -D -m 600 deploy/debian/environment "$root/etc/glovebox/environment"
  install -D -m 644 LICENSE "$root/usr/share/doc/glovebox/copyright"
  install -m 644 docs/* "$root/usr/share/doc/glovebox"
  "$work/glovebox" completion bash | install -D -m 644 /dev/stdin "$root/usr/share/bash-completion/completions/glovebox"
  "$work/glovebox" completion zsh | install -D -m 644 /dev/stdin "$root/usr/share/zsh/vendor-completions/_glovebox"
  "$work/glovebox" completion fish | install -D -m 644 /dev/stdin "$root/usr/share/fish/vendor_completions.d/glovebox.fish"

  install -D -m 755 -t "$root/DEBIAN" deploy/debian/{postinst,prerm,postrm}
  printf '%s\n' /etc/glovebox/{config.toml,environment} >"$root/DEBIAN/conffiles"
  sed "s/@VERSION@/$version/; s/@ARCH@/$1/; s/@SIZE@/$(du -sk "$root" | cut -f1)/" deploy/debian/control >"$root/DEBIAN/control"
  "$work/devtool" dpkg-deb --root-owner-group -Zgzip --build "$root" "$dist/glovebox_${version}_$1.deb" >/dev/null
}

build "$(go env GOHOSTARCH)" "$work/glovebox"
for arch in ${ARCHES:-amd64 arm64}; do
  build "$arch" "$dist/glovebox-linux-$arch"
  package "$arch"
done
(cd sdk/python && "$work/devtool" python -c 'import sys, flit_core.buildapi as flit; flit.build_wheel(sys.argv[1])' "$dist")
(cd sdk/typescript && npm ci --silent --ignore-scripts --no-audit && npm pack --silent --pack-destination "$dist" >/dev/null)
(cd "$dist" && sha256sum glovebox* | tee SHA256SUMS)
