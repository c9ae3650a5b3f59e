"""Tomorrow's demand forecast every morning."""

from nightcast.environment import apply_defaults

apply_defaults()
