"""The contestants, and the table that names them."""
