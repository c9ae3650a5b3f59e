import doctest

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightcast import numerals
from nightcast.report import wording


@pytest.mark.parametrize("module", [numerals, wording])
def test_the_examples_in_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_a_number_reads_back_within_half_a_percent(value):
    shown = numerals.number(value).replace(",", "").replace("−", "-")
    assert float(shown) == pytest.approx(value, rel=0.005, abs=0)


@pytest.mark.parametrize(
    ("frequency", "noun"),
    [("15min", "step"), ("h", "hour"), ("7D", "week"), ("ME", "month"), ("QS", "quarter")],
)
def test_steps_are_named(frequency, noun):
    assert wording.step_noun(frequency) == noun


def test_a_change_from_zero_or_below_is_given_in_units():
    assert wording.compared(5, 0, "less", "more") == "5 more than"
    assert wording.compared(-12, -10, "less", "more") == "2 less than"
