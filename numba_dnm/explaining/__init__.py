"""What contributions say: each row's reasons, each column's effect, and a page of them."""
