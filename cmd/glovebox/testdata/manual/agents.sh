cp "$SHOP/sales.xlsx" .
export GLOVEBOX_CONFIG=$SHOP/shop.toml

# Of the two customers, the role sees one.
finally() { grep -q 'Answer 1' report.html; }
