#!/bin/bash
# What the virtual machine of machine_test.go does: the manual's own commands, and then some runs.
set -eo pipefail
exec >/dev/console 2>&1
trap 'journalctl --no-pager --lines 30 --unit glovebox --unit docker; dmesg | tail; docker logs --tail 20 server' ERR
cd /clone
echo 'the machine is up'

sudo() { "$@"; }
has() { if [[ $reply == *"$1"* ]]; then echo "ok: $1"; else echo "want $1 in $reply" && false; fi; }
call() { reply=$(curl -sS --oauth2-bearer "${GLOVEBOX_API_KEY:-none}" "localhost:9385$1" "${@:2}"); }
run() { call /v1/run --json "{\"timeout_ms\": 600000, $1}"; }

try_server() { # LIMITS
  curl --silent --fail --retry 300 --retry-delay 2 --retry-all-errors localhost:9385/readyz
  call /v1/info
  has "\"limits\":\"$1\""
  run '"code": "import pandas as pd; pd.Series([40, 2]).plot.bar()"'
  has image/png
  run '"language": "nodejs", "code": "6 * 7"'
  has '"result":42'
  run '"memory_mb": 64, "code": "kept = [b\"x\" * 2**20 for _ in range(512)]"'
  has out_of_memory
  run '"code": "import subprocess; subprocess.run([\"sleep\", \"600\"], timeout=0.1)"'
  has TimeoutExpired
}

echo '== As a service'
apt() { dpkg --install "$2" >/dev/null; } # there are no package lists
. manual/service
try_server 'cgroup v2'
reply=$(<"/proc/$(systemctl show --value --property MainPID glovebox)/attr/current")
has 'glovebox (unconfined)'
systemctl stop glovebox
reply=$(systemctl show --property Result glovebox)
has Result=success

# Importing the whole image would take long under emulation, so an empty one borrows this machine's files.
echo '== In Docker'
systemctl start docker
docker version --format 'Docker {{.Server.Version}}'
mkdir -p /empty/{tmp,var/lib/glovebox}
chmod 1777 /empty/tmp
chown 10001:10001 /empty/var/lib/glovebox
cp --no-dereference /bin /lib /lib64 /empty
tar --create --directory /empty . | docker import --change 'USER 10001:10001' \
  --change 'ENV PATH=/usr/bin GLOVEBOX_CACHE_DIR=/var/cache/glovebox GLOVEBOX_DATA_DIR=/var/lib/glovebox' \
  --change 'ENTRYPOINT ["glovebox"]' --change 'CMD ["serve", "--listen", "0.0.0.0:9385"]' - glovebox
borrowed=(--volume /usr:/usr:ro --volume /etc:/etc --volume /var/cache/glovebox:/var/cache/glovebox)

reply=$(docker run --rm "${borrowed[@]}" glovebox doctor 2>&1) && false
has 'forbids namespaces'

. manual/profile
docker() { if [[ $1 == run ]]; then command docker run --name server "${borrowed[@]}" "${@:2}"; else command docker "$@"; fi; }
. manual/server
try_server fallback
reply=$(docker exec server cat /proc/1/attr/current)
has 'glovebox-container (enforce)'
docker stop server
reply=$(docker inspect --format 'exit {{.State.ExitCode}}' server)
has 'exit 0'
dmesg | grep DENIED || true
echo 'the machine passed'
