import subprocess
import sys

SCRIPT = """
import sys
from nightcast.models.catalog import default_specs, instantiate
for spec in default_specs(timed=True):
    instantiate(spec, 0, timed=True)
print([name for name in sys.modules if name.startswith(("nightcast.studies", "arviz"))])
"""


def test_the_default_models_import_no_study():
    found = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True
    )
    assert found.stdout.strip() == "[]"
