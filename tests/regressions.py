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


def posterior_by_quadrature(X, y, prior_mean, prior_sd, sigma_scale, sigmas):
    """Means and SDs of the weights and σ, from the textbook formulas on an even grid of σ."""
    A = np.column_stack([np.ones(len(y)), X])
    prior_mean, prior_sd = np.broadcast_arrays(prior_mean, prior_sd, A[0])[:2]
    logs, means, squares = [], [], []
    for sigma in sigmas:
        covariance = np.linalg.inv(A.T @ A / sigma**2 + np.diag(1 / prior_sd**2))
        mean = covariance @ (A.T @ y / sigma**2 + prior_mean / prior_sd**2)
        # The evidence is likelihood times prior over posterior, at any weights.
        misfit = np.sum((y - A @ mean) ** 2) / sigma**2 + np.sum(
            ((mean - prior_mean) / prior_sd) ** 2
        )
        evidence = (np.linalg.slogdet(covariance)[1] - misfit) / 2 - len(y) * np.log(sigma)
        logs.append(evidence - (sigma / sigma_scale) ** 2 / 2)
        means.append(np.append(mean, sigma))
        squares.append(means[-1] ** 2 + np.append(np.diag(covariance), 0))
    mass = np.exp(logs - np.max(logs))
    mean = np.average(means, 0, mass)
    return mean, np.sqrt(np.average(squares, 0, mass) - mean**2)
