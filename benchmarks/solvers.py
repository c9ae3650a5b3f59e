"""CPU time of the linear, polynomial and Bayesian fits, each beside a reference on the same rows.

NIGHTCAST_DATA=data python benchmarks/solvers.py
"""

import time

import numpy as np
from sklearn.linear_model import BayesianRidge, LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from threadpoolctl import threadpool_limits

from nightcast.config.load import load_job
from nightcast.config.model import FeatureSet
from nightcast.data.load import load
from nightcast.features.context import FeatureContext
from nightcast.features.design import table_design
from nightcast.features.encoder import Encoder
from nightcast.models.linear import Linear
from nightcast.models.polynomial import Polynomial
from nightcast.studies.bayes.regression import Bayesian
from nightcast.studies.flatten import flatten, index_of_actuals

CASES = [
    ("bike-ablation", "raw", Linear("batch"), LinearRegression()),
    ("bike-ablation", "raw", Linear("stochastic", random_state=0), LinearRegression()),
    ("bike-ablation", "all", Linear(), LinearRegression()),
    ("bike-ablation", "all", Polynomial(), make_pipeline(PolynomialFeatures(), Ridge())),
    ("bike-ablation", "all", Bayesian(), BayesianRidge()),
    ("bike-bayes", "bayesian", Bayesian(coefficients=10_000, sigma=3_000), BayesianRidge()),
]


def matrix(job_name: str, model_name: str) -> tuple[np.ndarray, np.ndarray]:
    """What that model's regressor sees."""
    job = load_job(job_name)
    features = next(spec.features for spec in job.models if spec.name == model_name)
    panel = load(job).data
    table = flatten(FeatureContext.of(panel), index_of_actuals(panel), features)
    design = table_design(table, FeatureSet())
    return Encoder(features).fit(design).transform(design), table.target


def measure(model, X: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The median CPU seconds of three fits, and the in-sample RMSE."""
    seconds = []
    for _ in range(3):
        started = time.process_time()
        model.fit(X, y)
        seconds.append(time.process_time() - started)
    return float(np.median(seconds)), float(np.sqrt(np.mean((model.predict(X) - y) ** 2)))


def main() -> None:
    print("| Fit | Rows × columns | ms | scikit-learn | Its ms | Time ratio | RMSE difference |")
    print("|---|---|---|---|---|---|---|")
    for job, spec, ours, theirs in CASES:
        X, y = matrix(job, spec)
        (seconds, rmse), (reference, their_rmse) = measure(ours, X, y), measure(theirs, X, y)
        name = type(theirs[-1] if hasattr(theirs, "steps") else theirs).__name__
        print(
            f"| `{ours}` | {len(X):,} × {X.shape[1]} | {1e3 * seconds:.1f} | `{name}` "
            f"| {1e3 * reference:.1f} | {seconds / reference:.2f} | {rmse / their_rmse - 1:+.5%} |"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
