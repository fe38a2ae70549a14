# As a host would: start the server, and greet it.
greet() {
  local hello='{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}' reply
  coproc server { HOME=$PWD "$@"; }
  local pid=$! requests=${server[1]}
  echo "$hello" >&"$requests"
  read -r reply <&"${server[0]}"
  exec {requests}>&-
  wait "$pid"
  has '"serverInfo"' <<<"$reply"
}

# These are `HOST mcp add glovebox -- COMMAND`, in which the shell has put the developer's home.
claude() {
  local command=("${@:5}")
  greet "${command[@]/#"$HOME"/$PWD}"
}
codex() { claude "$@"; }

# A host's settings are tried if they name a command. The rest need only be JSON.
example_json() {
  local command
  "$PYTHON" -c '
import json, sys
settings = json.loads(sys.stdin.read().replace("${workspaceFolder}", "."))
server = settings.get("mcpServers", settings.get("servers", {})).get("glovebox", {})
if "command" in server:
    print(server["command"], *server["args"], sep="\n")' >command
  mapfile -t command <command
  if ((${#command[@]})); then greet "${command[@]}"; fi
}
