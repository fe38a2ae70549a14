# The README's page builds the command, and the test's Python has the packages.
go() { :; }
pip() { :; }
python() { "$PYTHON" "$@"; }
example_python() { cat >chat.py; }

cp "$SHOP/sales.xlsx" .
export GLOVEBOX_CONFIG=$SHOP/shop.toml

# Of the two customers, the role sees one.
finally() { grep -q 'Answer 1' report.html; }
