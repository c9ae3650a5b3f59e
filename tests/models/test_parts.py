import numpy as np

from nightcast import backtest
from shops import shop_frame, shop_job


def test_the_forecast_is_the_sum_of_a_job_for_each_part():
    frame = shop_frame(120)
    spec = {"model": "linear", "features": {"columns": ["temp", "offer"], "log_target": True}}
    job = shop_job(models=[spec | {"name": "parts", "parts": True}, spec])
    board = backtest(job, data=frame)
    apart = [
        backtest(
            shop_job(models=[spec], data={"target": part, "parts": [], "observed": []}), data=frame
        )
        for part in ("online", "counter")
    ]
    np.testing.assert_allclose(board["parts"].forecast, sum(b["linear"].forecast for b in apart))
    assert not np.allclose(board["parts"].forecast, board["linear"].forecast)
