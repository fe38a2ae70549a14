# This binary stands for the one that the commands would build, and this test is part of `make test`.
go() { if [[ $1 == run ]]; then glovebox "${@:3}" | tee -a printed; fi; }
make() { command make --dry-run --directory "$REPOSITORY" "$@" >/dev/null; }
curl() { command curl "$@" | tee -a printed; }
example_python() { PYTHONPATH=$REPOSITORY/sdk/python/src PYTHONDONTWRITEBYTECODE=1 "$PYTHON" -; }

finally() {
  has 'Total ' <printed
  has '"result":27' <printed
  has '"images":[{' <printed
  ls out/*.png sales.html
}
