"""What a model may know at an origin, as arrays."""
