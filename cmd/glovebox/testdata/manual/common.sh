# What every page's examples start with. A page's own script may replace any of it.
set -eo pipefail
ln -s "$REPOSITORY/examples" .

# It runs after the last example.
finally() { :; }

# The tests of internal/config load these.
example_toml() { :; }

# has TEXT fails unless its input holds TEXT.
has() {
  local input
  input=$(cat)
  [[ $input == *"$1"* ]] || { printf 'want %s in:\n%s\n' "$1" "$input" >&2 && return 1; }
}

# as_json writes its input as a JSON string.
as_json() { "$PYTHON" -c 'import json, sys; print(json.dumps(sys.stdin.read()))'; }

# api PATH posts its input to the test's server.
api() { curl -sS "$GLOVEBOX_URL$1" -H 'Content-Type: application/json' --data-binary @-; }

# import_frame FILE prints the id of the new frame.
import_frame() { curl -sS --data-binary @"$1" "$GLOVEBOX_URL/v1/frames?name=${1##*/}" | sed -E 's/.*"id":"([^"]*)".*/\1/'; }

# run_on_sales LANGUAGE runs its input with the frame df_sales.
run_on_sales() {
  api /v1/run <<<"{\"language\": \"$1\", \"code\": $(as_json), \"frames\": {\"df_sales\": \"$(import_frame "$SHOP/sales.csv")\"}}"
}

# Examples talk to the test's server, so `glovebox serve` need only start and stop.
glovebox() {
  if [[ $1 != serve ]]; then
    command glovebox "$@"
    return
  fi
  : >serve.log
  "$(type -P glovebox)" "$@" --listen 127.0.0.1:0 2>>serve.log &
  until grep -q listening serve.log; do
    kill -0 $! || { cat serve.log && return 1; }
    sleep 0.05
  done
  kill $!
  wait $!
}
