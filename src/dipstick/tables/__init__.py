"""Tables as people save them, and the public schemas that describe them."""
