"""The script that MLflow stores with each version, and runs to load it."""

from mlflow.models import set_model

from nightcast.tracking.pyfunc import ServedChampion

set_model(ServedChampion())
