"""Which code produced a result."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

_LIBRARIES = ("holidays", "numpy", "pandas", "scikit-learn", "scipy", "xgboost", "xgboost-cpu")
_MODELLING_PACKAGES = ("backtesting", "features", "models")


@cache
def library_versions() -> dict[str, str]:
    """The installed libraries that a forecast depends on."""
    return {
        name: distribution.version
        for name in _LIBRARIES
        for distribution in metadata.distributions(name=name)
    }


@cache
def code_versions() -> dict[str, str]:
    """The libraries, nightcast's release, and a digest that also moves between releases."""
    digest = hashlib.sha256()
    for package in _MODELLING_PACKAGES:
        for source in sorted((Path(__file__).parent / package).rglob("*.py")):
            digest.update(source.read_bytes())
    own = {"nightcast": metadata.version("nightcast"), "code": digest.hexdigest()[:12]}
    return own | library_versions()
