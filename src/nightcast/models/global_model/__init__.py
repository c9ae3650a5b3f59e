"""Direct models that learn across series what smoothing each series alone leaves over."""
