"""Adjust the series' means toward separate forecasts of their totals: MinT, kept above zero.

The errors' covariance is shrunk toward its diagonal (Schäfer and Strimmer, 2005). It is never
formed: the solve is over the groups, so memory is linear in the series. With very many groups only
the diagonal is used, and the solve is sparse.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import spsolve

from nightcast.arrays import Floats

_MOST_DENSE_GROUPS = 1_000
_MOST_ERRORS = 400


@dataclass(frozen=True, eq=False)
class ErrorCovariance:
    members: sparse.csr_array
    """[group, series]."""
    variances: Floats
    """[group + series]: of the base forecasts' errors."""
    errors: Floats
    """[group + series, sample], scaled so that their products are the covariance's dense part."""

    @classmethod
    def fit(cls, members: sparse.csr_array, errors: Floats) -> "ErrorCovariance":
        """`errors` are [group + series, sample], oldest first, and NaN where unknown."""
        errors = errors[:, -_MOST_ERRORS:]
        counts, errors = (~np.isnan(errors)).sum(axis=1), np.nan_to_num(errors)
        variances = (errors**2).sum(axis=1) / np.maximum(counts, 1)
        variances += 1e-9 * variances.mean() + 1e-30
        # A forecast whose errors are unknown is trusted as little as a typical one of its kind.
        for kind in (slice(members.shape[0]), slice(members.shape[0], None)):
            if (counts[kind] > 0).any():
                typical = np.median(variances[kind][counts[kind] > 0])
                variances[kind] = np.where(counts[kind] > 0, variances[kind], typical)
        is_sparse = members.shape[0] > _MOST_DENSE_GROUPS or errors.shape[1] < 4
        weight = 1.0 if is_sparse else _shrinkage(errors / np.sqrt(variances)[:, None])
        dense = errors * np.sqrt((1 - weight) / errors.shape[1])
        return cls(members, weight * variances, dense[:, :0] if is_sparse else dense)

    def structural(self) -> "ErrorCovariance":
        """As if the series erred independently, and each group as much as the sum of its series.

        Nothing is then estimated of the groups' errors, of which a few origins say little.
        """
        own = self.variances[self.members.shape[0] :]
        return replace(
            self, variances=np.append(self.members @ own, own), errors=self.errors[:, :0]
        )

    def reconcile(self, totals: Floats, series: Floats, floor: Floats, active: Floats) -> Floats:
        """The series' means, [series, column], given the groups' as [group, column].

        `active` is 1 for a series that counts, and 0 for one that has ended or not begun.
        """
        count, members = len(totals), sparse.csr_array(self.members.multiply(active[None]))
        series = np.nan_to_num(series)
        gaps = np.nan_to_num(totals - members @ series)
        spread = members.multiply(self.variances[None, count:]).T
        system = sparse.diags_array(self.variances[:count]) + members @ spread
        if not self.errors.size:
            change = spread @ spsolve(sparse.csc_array(system), gaps).reshape(gaps.shape)
        else:
            incoherence = self.errors[:count] - members @ self.errors[count:]
            dense = system.toarray() + incoherence @ incoherence.T
            scale = np.sqrt(np.diag(dense))[:, None]
            solved = linalg.lstsq(dense / scale / scale.T, gaps / scale, lapack_driver="gelsy")[0]
            solved = solved / scale
            change = spread @ solved - self.errors[count:] @ (incoherence.T @ solved)
        return np.asarray(np.maximum(series + change, floor))


@dataclass(frozen=True, eq=False)
class MinTrace:
    """A weighted mean of reconciliations. The weight that they leave goes to bottom-up."""

    covariances: tuple[ErrorCovariance, ...]
    weights: Floats

    def reconcile(self, totals: Floats, series: Floats, floor: Floats, active: Floats) -> Floats:
        each = [own.reconcile(totals, series, floor, active) for own in self.covariances]
        bottom_up = (1 - self.weights.sum()) * np.nan_to_num(series)
        return np.asarray(bottom_up + np.tensordot(self.weights, each, axes=1))


def _shrinkage(standardised: Floats) -> float:
    """The weight of the diagonal, from the samples' Gram matrix."""
    samples, squares = standardised.shape[1], standardised**2
    products = np.sum((standardised.T @ standardised) ** 2) - np.sum(squares.sum(axis=1) ** 2)
    of_squares = np.sum(squares.sum(axis=0) ** 2) - np.sum(squares**2)
    variance = (of_squares - products / samples) / (samples * (samples - 1))
    return float(np.clip(variance / max(products / samples**2, 1e-30), 0.05, 1))
