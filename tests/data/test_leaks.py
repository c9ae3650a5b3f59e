import numpy as np
import pandas as pd
import pytest

from exports import demand, read
from nightcast.errors import InputError

BASE = demand(400)
RANDOM = np.random.default_rng(1)
PART = (BASE.y * RANDOM.random(400)).round()
PRICE = RANDOM.uniform(1, 9, 400)
LEAKS = {
    "copies": {"a": BASE.y},
    "rescales": {"a": (BASE.y / 1000 + 3).round(2)},
    "is a function of": {"a": np.log(BASE.y)},
    "sum to": {"a": PART, "b": BASE.y - PART + 300 * (BASE.index % 50 == 0)},
    "combine to give": {"a": PART, "b": (BASE.y + PART) / 2},
    "multiply or divide to give": {"a": PRICE, "b": PRICE * BASE.y},
}


@pytest.mark.parametrize("time", ["t", []])
@pytest.mark.parametrize("relation", LEAKS)
def test_a_leak_is_refused_unless_the_job_insists(relation, time):
    frame, names = BASE.assign(**LEAKS[relation]), list(LEAKS[relation])
    with pytest.raises(
        InputError, match=f"leak: {' and '.join(map(repr, names))} {relation} the target"
    ):
        read(frame, time=time, known=["temp", *names])
    assert set(names) < set(
        read(frame, time=time, known=["temp", *names], allow_leaks=names).data.known
    )
    assert list(read(frame, time=time, known="temp", observed=names).data.known) == ["temp"]


def test_one_part_is_a_leak_even_if_the_job_does_not_name_the_other():
    with pytest.raises(InputError, match=r"Move 'a' to `data.observed`"):
        read(BASE.assign(**LEAKS["sum to"]), known="a")


def test_a_copy_with_many_blanks_is_a_leak():
    with pytest.raises(InputError, match="copies"):
        read(BASE.assign(a=BASE.y.where(BASE.index % 2 == 0)), known="a")


def test_a_total_of_several_targets_is_a_leak():
    with pytest.raises(InputError, match="'total' copies"):
        read(BASE.assign(z=PART, total=BASE.y + PART), target=["y", "z"], known="total")


def test_honest_predictors_pass():
    noise = np.random.default_rng(2).normal(0, 0.03 * BASE.y.std(), 400)
    frame = BASE.assign(outlook=BASE.y + noise, price=PRICE, revenue=PRICE * BASE.y)
    assert np.corrcoef(frame.y, frame.outlook)[0, 1] > 0.999
    assert read(frame, known=["outlook", "price"], observed="revenue").data.known.keys() == {
        "outlook",
        "price",
    }


def test_the_size_of_a_series_and_a_closed_flag_are_not_leaks():
    frames = [
        demand(100, seed=n, shop=n, size=10**6 * n, open=np.arange(100) % 9 == 0) for n in range(5)
    ]
    frame = pd.concat(frames).assign(y=lambda f: f["size"] + f.y * f.open)
    assert len(read(frame, series="shop", known=["size", "open"]).data.known) == 2
