import numpy as np
import pytest

from nightcast.models.members import members_for


@pytest.mark.parametrize(
    "steps_per_day, series, actuals, has_global, has_hybrid",
    [
        (1 / 30, 400, 100, True, False),
        (1 / 7, 1, 60, True, False),
        (1 / 7, 1, 2_000, True, True),
        (1, 1, 3_000, False, True),
        (1, 1, 500, True, True),
        (1, 50, 3_000, True, True),
        (1, 30_000, 2_000, True, False),
        (24, 1, 9_000, False, True),
        (24, 4, 1_500, False, True),
        (24, 4, 200, True, True),
        (288, 4, 15_000, True, True),
        (24, 400, 900, True, False),
    ],
)
def test_members_follow_the_step_the_length_and_the_number_of_series(
    steps_per_day, series, actuals, has_global, has_hybrid
):
    members = members_for(steps_per_day, np.full(series, actuals))
    assert ("global" in members, "hybrid" in members) == (has_global, has_hybrid)
