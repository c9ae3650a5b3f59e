"""Generated regression problems, and jobs that read them."""

import numpy as np
import pandas as pd


def problem(rows=300, seed=0):
    """Correlated features of very different sizes, and a noisy linear target."""
    random = np.random.default_rng(seed)
    normal = random.standard_normal((rows, 3)) @ [[1, 0.6, 0], [0, 0.8, 0.5], [0, 0, 0.9]]
    X = normal * [1, 1e3, 1e-2] + [0, 1e6, 5]
    return X, 20 + normal @ [3, -2, 1] + random.laplace(size=rows)


def one_hot_problem(rows=400, seed=0):
    """A number, then full one-hot columns of two codes: collinear with the intercept twice over."""
    random = np.random.default_rng(seed)
    x, a, b = random.random(rows), random.integers(4, size=rows), random.integers(3, size=rows)
    y = 50 + 10 * x + 5 * a - 3 * b + 8 * x * (a == 1) + random.standard_normal(rows)
    return np.column_stack([x, np.eye(4)[a], np.eye(3)[b]]), y


def flats(rows=120, seed=0):
    random = np.random.default_rng(seed)
    area, district = random.uniform(30, 120, rows), random.choice(["north", "south", "west"], rows)
    rent = 200 + 9 * area + 150 * (district == "south") + random.normal(0, 40, rows)
    return pd.DataFrame({"area": area, "district": district, "rent": rent})


def flats_job(**keys):
    data = {"source": "flats.csv", "target": "rent", "known": ["area", "district"]}
    return {"name": "flats", "data": data, "models": ["linear"]} | keys


def visits(days=150, seed=0):
    random = np.random.default_rng(seed)
    day, temp = pd.date_range("2024-01-01", periods=days), random.normal(15, 5, days)
    members = random.poisson(60 + 30 * (day.day_of_week >= 5))
    guests = random.poisson(np.maximum(3 * temp, 1))
    frame = pd.DataFrame({"day": day, "temp": temp, "members": members, "guests": guests})
    return frame.assign(visits=members + guests)


def visits_job(**keys):
    data = {"source": "visits.csv", "time": "day", "target": "visits", "known": ["temp"]}
    data |= {"parts": ["members", "guests"]}
    return {"name": "visits", "data": data, "models": ["linear"]} | keys
