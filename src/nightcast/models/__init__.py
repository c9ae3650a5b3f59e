"""The models, and the catalog that names them."""
