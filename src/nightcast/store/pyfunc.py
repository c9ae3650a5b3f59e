"""The script in each model version stored by 0.1.0 imports this name."""

from nightcast.tracking.pyfunc import ServedChampion

__all__ = ["ServedChampion"]
