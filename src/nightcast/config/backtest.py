"""The `backtest` section: how models are scored."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from nightcast.config.section import Section

Protocol = Literal["rolling", "kfold", "holdout", "5x2", "in_sample", "calendar"]
CalendarRule = dict[Literal["hour", "weekday", "day", "month", "year"], tuple[int, int]]

_SPLITS = ("kfold", "holdout", "5x2")
_USED_BY: dict[str, tuple[str, ...]] = {
    "origins": ("rolling",),
    "refit_every": ("rolling",),
    "series": ("rolling",),
    "folds": ("kfold",),
    "holdout": ("holdout",),
    "stacked": ("5x2",),
    "train": ("calendar",),
    "test": ("calendar",),
    "seed": _SPLITS,
    "copies": (*_SPLITS, "in_sample"),
    "complete_rows": (*_SPLITS, "in_sample"),
    "clip": (*_SPLITS, "in_sample"),
}


class Backtest(Section):
    method: Protocol | None = None
    """Default: `rolling` for timed data; `kfold` for a table, or `holdout` if that key is set.
    Any other method on timed data, and `in_sample`, is labelled optimistic and promotes nothing."""
    origins: PositiveInt | None = None
    """`rolling`: origins to score, one horizon apart and ending at the last actual.
    Default: 56, or fewer where that would take over a third of the history."""
    refit_every: PositiveInt | None = None
    """`rolling`: origins between refits. Default: half the default number of origins."""
    series: PositiveInt | None = None
    """`rolling`: how many of a large job's series are sampled, to score every model and to fit
    the shared ones. Default: about a million values, and from 20 to 1,500 series."""
    folds: int = Field(5, ge=2)
    """`kfold`: folds of cross-validation."""
    holdout: float | None = Field(None, gt=0, lt=1)
    """`holdout`: the share of rows to score on. Default: 0.2."""
    stacked: bool = False
    """`5x2`: the source holds five shuffles of its rows, one after another; use those."""
    train: CalendarRule | None = None
    """`calendar`: the steps to train on, as inclusive ranges, such as `{day: [1, 19]}`."""
    test: CalendarRule | None = None
    """`calendar`: the steps to score. Default: all that are not trained on."""
    seed: int | None = Field(None, ge=0, lt=2**32)
    """Seeds the split, as scikit-learn's `random_state` would. Default: the job's seed."""
    copies: Literal["together", "once", "apart"] = "together"
    """Identical rows stay on one side of a split, count once, or may fall apart (optimistic)."""
    complete_rows: bool = False
    """Leave out rows that lack one of the entry's features, instead of filling it."""
    clip: bool = True
    """`false` scores predictions as they come, even below zero where no actual is."""

    def protocol(self, timed: bool) -> Protocol:
        if self.method or timed:
            return self.method or "rolling"
        return "holdout" if self.holdout else "kfold"

    def unused_keys(self, timed: bool) -> dict[str, tuple[str, ...]]:
        """Keys that are set but mean nothing to the method, with the methods that use them."""
        given = self.model_dump(exclude_defaults=True)
        protocol = self.protocol(timed)
        return {
            key: users for key, users in _USED_BY.items() if key in given and protocol not in users
        }

    @model_validator(mode="after")
    def _calendar_has_a_rule(self) -> Self:
        if self.method == "calendar" and not self.train:
            raise ValueError("`method: calendar` needs `train`, such as `train: {day: [1, 19]}`")
        return self
