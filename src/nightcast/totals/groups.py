"""The groups of series that totals are taken over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from nightcast.errors import InputError, suggest

TOTAL = "total"
Attributes = Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False)
class Groups:
    names: tuple[str, ...]
    """Such as `total`, `brand=3` or `state=NSW/purpose=Holiday`."""
    members: sparse.csr_array
    """[group, series]: 1 where the series belongs to the group."""

    @classmethod
    def of(cls, attributes: Attributes, count: int, groupings: Sequence[Sequence[str]]) -> "Groups":
        """Each grouping lists attributes, and divides all `count` series. Empty is the total."""
        if not all(isinstance(name, str) for by in groupings for name in by):
            raise InputError("`by` is one list of columns, such as ['region', 'brand'], or [].")
        names: list[str] = []
        members = [sparse.csr_array((0, count))]
        for by in dict.fromkeys(map(tuple, groupings)):
            codes, labels = group_codes(attributes, count, by)
            names += labels
            members.append(sparse.csr_array((np.ones(count), (codes, np.arange(count)))))
        return cls(tuple(names), sparse.vstack(members, "csr"))

    def largest(self, count: int) -> "Groups":
        """Up to `count` of those with the most series, in their order."""
        kept = np.sort(np.argsort(-self.members.sum(axis=1), kind="stable")[:count])
        return Groups(tuple(self.names[group] for group in kept), self.members[kept])


def group_labels(
    attributes: pd.DataFrame, groupings: Sequence[Sequence[str]], keys: Sequence[str]
) -> pd.DataFrame:
    """By each group's name, its label in the columns that define it. A series has its `keys`."""
    columns = {name: own.fillna("").tolist() for name, own in attributes.items()}
    parts = [attributes[list(keys)]]
    for by in filter(None, groupings):
        codes, names = group_codes(columns, len(attributes), by)
        parts.append(attributes[list(by)].set_axis(np.array(names, object)[codes]))
    labels = pd.concat(parts)
    return labels[~labels.index.duplicated()]


def group_codes(
    attributes: Attributes, count: int, by: Sequence[str]
) -> tuple[np.ndarray, list[str]]:
    """Each series' group, numbered by first appearance, and the groups' names."""
    for name in by:
        if name not in attributes:
            choices = suggest(name, attributes) if attributes else "This job has none."
            raise InputError(f"Totals are by key or static columns, not by {name!r}. {choices}")
    if not by:
        return np.zeros(count, int), [TOTAL]
    codes, groups = pd.MultiIndex.from_arrays([attributes[name] for name in by]).factorize()
    return codes, ["/".join(map("=".join, zip(by, group, strict=True))) for group in groups]
