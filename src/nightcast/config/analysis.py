"""The `analysis` section: settings of the Bayesian analysis."""

from typing import Annotated, Literal

from pydantic import Field

from nightcast.config.model import FeatureSet
from nightcast.config.section import Section

Updating = Literal["exact", "moment_matched"]
Scale = Annotated[float, Field(gt=0, lt=1e100)]


class Sampling(Section):
    engine: Literal["exact", "nuts"] = "exact"
    """`exact` draws independently from the true posterior; `nuts` needs the extra `bayes`."""
    chains: int = Field(4, ge=1, le=64)
    """Chains of draws."""
    warm_up: int = Field(1_000, ge=0, le=100_000)
    """`nuts`: draws of each chain that tune the sampler and are thrown away."""
    draws: int = Field(2_000, ge=10, le=100_000)
    """Draws kept from each chain."""
    target_accept: float = Field(0.95, gt=0, lt=1)
    """`nuts`: the acceptance rate that sets the step size."""


class PriorScales(Section):
    coefficients: Scale | None = None
    """Normal(0, this) on the intercept and each coefficient. Default: scaled to the data."""
    sigma: Scale | None = None
    """HalfNormal(this) on the noise's deviation. Default: the target's deviation."""
    widen: Scale = 1.0
    """Multiplies both scales."""


class Analysis(Sampling):
    features: FeatureSet = FeatureSet()
    """Default: the known columns in their own units. Timed data adds the hour and weekday, or for
    steps of a week or more the month."""
    priors: dict[str, PriorScales] = Field(
        default_factory=lambda: {
            "default": PriorScales(),
            "wide": PriorScales(widen=10),
            "narrow": PriorScales(widen=0.1),
        },
        min_length=1,
    )
    """Named priors. The first is the analysis's own; the others test its sensitivity."""
    prior_draws: int = Field(500, ge=1, le=10_000)
    """Data sets simulated from each prior."""
    blocks: int = Field(4, ge=1, le=100)
    """Equal runs of rows, in order, that update the posterior one after another."""
    updating: tuple[Updating, ...] = Field(("exact",), min_length=1)
    """`exact` carries the joint posterior forward; `moment_matched` only its means and SDs."""
