"""The Theta method (Assimakopoulos and Nikolopoulos, 2000) on seasonally adjusted series."""

from nightcast.models.ets import ETS


class Theta(ETS):
    """Simple exponential smoothing with a drift of half the linear trend's slope.

    Hyndman and Billah (2003) showed that this is what the method comes to.
    """

    trends = ((0.0, 1.0, 0.5),)
