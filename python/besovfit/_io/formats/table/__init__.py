"""Tables of text, as people and instruments save them."""
