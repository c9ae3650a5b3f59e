"""A champion as an MLflow model."""

import json
import tempfile
import warnings
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.pyfunc.model import PythonModel
from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

from nightcast.csv_text import with_iso_times
from nightcast.data.restore import partitions_of
from nightcast.data.table import Table
from nightcast.errors import InputError, NightcastError
from nightcast.forecaster import Forecaster
from nightcast.models.provenance import library_versions

_NUMBERS = ["forecast", "lower", "upper"]
_ROWS_CHECKED = 100


class ServedChampion(PythonModel):
    def load_context(self, context: Any) -> None:
        self.forecaster = Forecaster.load(context.artifacts["bundle"])

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        try:
            forecast = self.forecaster.predict(model_input, (params or {}).get("as_of") or None)
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return with_iso_times(forecast.to_frame().drop(columns="version"))


def save_model(forecaster: Forecaster, folder: Path) -> None:
    """Write the model, load it back as a user would, and refuse it unless it predicts the same."""
    expected = _sample_predictions(forecaster)
    # MLflow asks for an input example, to check what is checked below.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        forecaster.save(Path(scratch, "bundle"))
        mlflow.pyfunc.save_model(
            folder,
            python_model=str(Path(__file__).with_name("served.py")),
            artifacts={"bundle": str(Path(scratch, "bundle"))},
            signature=_signature(forecaster, expected),
            pip_requirements=_requirements(forecaster),
        )
    # MLflow keeps what it loads in a global, where XGBoost's trees would outlive their library.
    reloaded = vars(mlflow.pyfunc.load_model(str(folder)).unwrap_python_model()).pop("forecaster")
    if not np.allclose(_sample_predictions(reloaded)[_NUMBERS], expected[_NUMBERS]):
        raise NightcastError(f"{forecaster.spec_.name} gave other numbers once it was stored.")


def _sample_predictions(forecaster: Forecaster) -> pd.DataFrame:
    """Predictions that need no new data: of a large job, those of one partition."""
    data = forecaster.data_
    if isinstance(data, Table):
        data = data.take(np.arange(min(len(data.target), _ROWS_CHECKED)))
        data = replace(data, target=np.full(len(data.target), np.nan))
    elif data.is_large:
        active = data.active
        checked = max(partitions_of(data), key=lambda rows: active[rows].sum())
        data = replace(data, ended=data.ended.union(np.delete(data.series, checked).tolist()))
    return forecaster.predict_from(data).to_frame().drop(columns="version")


def _signature(forecaster: Forecaster, output: pd.DataFrame) -> ModelSignature:
    """Inputs take any type, as MLflow would otherwise refuse 3 for 3.0 and a date for its text."""
    data = forecaster.job.data
    series = data.series
    names = [*data.time, *series, *data.target, *data.known, *data.observed, *data.categorical]
    names += data.flags
    for join in data.join:
        names += [*join.time, *join.issued, *join.columns.values(), *(join.series or ())]
    # A request may hold only rows of a joined source, which has its own time column.
    required = () if data.join else data.time or tuple(forecaster.data_.known)[:1]
    inputs = [
        ColSpec(AnyType(), n, required=n in required) for n in dict.fromkeys([*names, *data.parts])
    ]
    types = dict.fromkeys(output.select_dtypes(float), "double") | {"row": "long"}
    outputs = [ColSpec(types.get(name, "string"), name) for name in output]
    params = ParamSchema([ParamSpec("as_of", "string", "")])
    return ModelSignature(Schema([*inputs]), Schema([*outputs]), params)


def _requirements(forecaster: Forecaster) -> list[str]:
    """nightcast is named by where it was installed from, never by a name on a package index."""
    pinned = [f"{name}=={version}" for name, version in library_versions(forecaster.spec_).items()]
    origin = json.loads(metadata.distribution("nightcast").read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return [*pinned, f"nightcast @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"]
    return [*pinned, f"nightcast @ {origin['url']}"] if origin else pinned
