"""The `backtest` section: how models are scored."""

from pydantic import Field, PositiveInt

from nightcast.config.section import Section


class Backtest(Section):
    origins: PositiveInt | None = None
    """Timed data: origins to score, one horizon apart and ending at the last actual.
    Default: 56, or fewer where that would take over a third of the history."""
    refit_every: PositiveInt | None = None
    """Timed data: origins between refits. Default: half the default number of origins."""
    folds: int = Field(5, ge=2)
    """Tables: folds of cross-validation."""
    holdout: float | None = Field(None, gt=0, lt=1)
    """Tables: score on this share of the rows instead of by cross-validation."""
