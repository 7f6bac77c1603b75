"""Delta tables, and the vector index over them."""
