# The README's page builds the command, and the test's Python has the packages.
go() { :; }
pip() { :; }
python() { "$PYTHON" "$@"; }
example_python() { cat >chat.py; }
