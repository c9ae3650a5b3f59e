from nightcast.config.job import Compute
from nightcast.workers import map_partitions


def test_results_come_in_order_and_items_are_made_only_a_few_ahead():
    made = []
    items = (made.append(number) or number for number in range(100))
    results = map_partitions(pow, items, Compute(workers=2), "Powers", 2, count=100)
    assert next(results) == 1
    assert len(made) < 12
    assert list(results) == [2**number for number in range(1, 100)]
