"""What the linear models share: checked input, prediction and a readable table of weights."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from nightcast.arrays import Floats
from nightcast.errors import InputError
from nightcast.features.encoder import Encoder


class Regressor(RegressorMixin, BaseEstimator):
    """A scikit-learn regressor of dense or sparse, weighted rows."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def check_params(self) -> None:
        """Raise `InputError` on a wrong setting. Called before any fit starts."""

    def _training_rows(self, X: Any, y: Any, weights: Any) -> tuple[Any, Floats, Floats]:
        self.check_params()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=float, y_numeric=True)
        y = np.asarray(y, float)
        if weights is None:
            return X, y, np.ones(len(y))
        weights = check_array(weights, ensure_2d=False, dtype=float, ensure_non_negative=True)
        check_consistent_length(y, weights)
        if weights.ndim != 1 or not weights.any():
            raise ValueError("sample_weight needs one weight per row, and not all zero.")
        return X, y, weights

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", dtype=float, reset=False)

    def _require_choice(self, name: str, *choices: str | None) -> None:
        if (value := getattr(self, name)) not in choices:
            listed = ", ".join(choice or "null" for choice in choices)
            raise InputError(f"`{name}` is {value!r}. Choose from: {listed}.")

    def _require_positive(self, name: str, whole: bool = False) -> None:
        value = getattr(self, name)
        if not (isinstance(value, Integral if whole else Real) and 0 < float(value) < np.inf):
            expected = "a whole number from 1" if whole else "a positive number, such as 1.0e-3"
            raise InputError(f"`{name}` is {value!r}. Give {expected}.")


class LinearRegressor(Regressor):
    coef_: Floats
    intercept_: float

    def predict(self, X: Any) -> Floats:
        return np.asarray(self._new_rows(X) @ self.coef_ + self.intercept_)

    def weights_table(self, encoder: Encoder) -> pd.DataFrame:
        """Each weight on the `scaled` feature, and `unscaled`, per unit of the data's column."""
        scaled = np.append(self.intercept_, self.coef_)
        return pd.DataFrame(
            {
                "feature": ["intercept", *encoder.names_],
                "scaled": scaled,
                "unscaled": encoder.unscaling() @ scaled,
            }
        )
