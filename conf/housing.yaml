# Boston house prices: Harrison and Rubinfeld (1978).
name: housing
description: House prices from the number of rooms, then from twelve columns, then with Lasso.
data:
  source: https://raw.githubusercontent.com/selva86/datasets/c943fa8851270387c44d26efb0f9c0aac1559e11/BostonHousing.csv
  sha256: ab16ba38fbbbbcc69fe930aab1293104f1442c8279c130d9eba03dd864bef675
  target: medv
  # Column `b` is left out on purpose: it is derived from race, which must not price a house.
  known: [crim, zn, indus, chas, nox, rm, age, dis, rad, tax, ptratio, lstat]
backtest: {method: holdout, holdout: 0.333, seed: 0, clip: false}
metric: rmse
schedule: null
models:
  - naive
  - {name: rooms, model: linear, features: {columns: [rm]}}
  - linear
  - {name: lasso, model: linear, params: {penalty: lasso, alpha: 0.5}}
