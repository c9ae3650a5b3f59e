import numpy as np

from nightcast.evaluation.local import backtest
from shops import shop_frame, shop_job


def test_the_forecast_is_the_sum_of_a_job_for_each_part():
    frame = shop_frame(120)
    entry = {"model": "linear", "features": {"columns": ["temp", "offer"], "log_target": True}}
    job = shop_job(models=[entry | {"name": "parts", "parts": True}, entry])
    board = backtest(job, data=frame)
    apart = [
        backtest(
            shop_job(models=[entry], data={"target": part, "parts": [], "observed": []}), data=frame
        )
        for part in ("online", "counter")
    ]
    np.testing.assert_allclose(board["parts"].forecast, sum(b["linear"].forecast for b in apart))
    assert not np.allclose(board["parts"].forecast, board["linear"].forecast)
