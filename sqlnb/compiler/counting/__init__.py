"""The queries that make a model's tables: count the rows, add counts up, and smooth them."""
