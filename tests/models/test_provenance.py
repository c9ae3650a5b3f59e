import sys

import pytest

from nightcast.config.model import ModelSpec
from nightcast.models import provenance

SOURCE = '''"""A model."""
from sklearn.linear_model import Ridge

class Mine(Ridge):
    """Ridge."""
    strength = 1  # Enough.
'''


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [("Enough.", "Plenty.\n", False), ('"""Ridge', '"""\n    Lasso', False), ("= 1", "= 2", True)],
)
def test_code_counts_and_comments_do_not(tmp_path, monkeypatch, old, new, changes):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    versions = []
    for source in (SOURCE, SOURCE.replace(old, new)):
        (tmp_path / "mine.py").write_text(source)
        versions.append(provenance.code_versions(ModelSpec(model="mine.Mine")))
    assert (versions[0] != versions[1]) == changes


def test_a_models_own_libraries_count_for_it_alone(monkeypatch):
    monkeypatch.setattr(provenance, "_installed", lambda name: "1.0")
    members = ModelSpec(model="ensemble", params={"members": ["hybrid", "chronos"]})
    assert {"torch", "chronos-forecasting"} <= provenance.library_versions(members).keys()
    assert "torch" not in provenance.library_versions(ModelSpec(model="hybrid"))
    assert "statsmodels" in provenance.library_versions(ModelSpec(model="statsmodels.api.OLS"))
