# The first example, with the path of a real database.
cp "$SHOP/shop.toml" .
