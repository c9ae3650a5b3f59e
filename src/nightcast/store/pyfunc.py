"""A champion as an MLflow model."""

import json
import tempfile
import warnings
from importlib import metadata
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.pyfunc.model import PythonModel
from mlflow.types.schema import AnyType, ColSpec, Schema

from nightcast.errors import InputError, NightcastError
from nightcast.files import with_iso_times
from nightcast.monitoring.champion import Champion
from nightcast.provenance import library_versions
from nightcast.store.bundle import load_bundle, save_bundle

_NUMBERS = ["forecast", "lower", "upper"]


class ServedChampion(PythonModel):
    def load_context(self, context: Any) -> None:
        self.champion = load_bundle(Path(context.artifacts["bundle"]))

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        try:
            return with_iso_times(self.champion.predict(model_input))
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None


def save_model(champion: Champion, folder: Path) -> None:
    """Write the model, load it back as a user would, and refuse it unless it predicts the same."""
    expected = champion.trial()
    # MLflow asks for an input example, to check what is checked below.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        save_bundle(champion, Path(scratch, "bundle"))
        mlflow.pyfunc.save_model(
            folder,
            python_model=str(Path(__file__).with_name("served.py")),
            artifacts={"bundle": str(Path(scratch, "bundle"))},
            signature=_signature(champion, expected),
            pip_requirements=_requirements(),
        )
    reloaded = mlflow.pyfunc.load_model(str(folder)).unwrap_python_model().champion.trial()
    if not np.allclose(reloaded[_NUMBERS], expected[_NUMBERS]):
        raise NightcastError(f"{champion.spec.name} gave missing or other numbers once stored.")


def _signature(champion: Champion, output: pd.DataFrame) -> ModelSignature:
    """Inputs take any type, as MLflow would otherwise refuse 3 for 3.0 and a date for its text."""
    data = champion.job.data
    series = data.series
    names = [*data.time, *series, *data.target, *data.known, *data.observed, *data.categorical]
    required = data.time or tuple(champion.data.known)[:1]
    inputs = [
        ColSpec(AnyType(), n, required=n in required) for n in dict.fromkeys([*names, *data.parts])
    ]
    types = dict.fromkeys(_NUMBERS, "double") | {"row": "long"}
    outputs = [ColSpec(types.get(name, "string"), name) for name in output]
    return ModelSignature(Schema([*inputs]), Schema([*outputs]))


def _requirements() -> list[str]:
    """nightcast is named by where it was installed from, never by a name on a package index."""
    pinned = [f"{name}=={version}" for name, version in library_versions().items()]
    origin = json.loads(metadata.distribution("nightcast").read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return [*pinned, f"nightcast @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"]
    return [*pinned, f"nightcast @ {origin['url']}"] if origin else pinned
