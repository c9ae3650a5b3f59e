"""An import path that model versions stored by 0.1.0 contain."""
