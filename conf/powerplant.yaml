# Combined Cycle Power Plant: Tüfekci and Kaya (2014), doi:10.24432/C5002N.
# The workbook's five sheets are shuffles of the same rows, and are read one after another.
name: powerplant
description: A power plant's output by each linear solver, and trees under 5×2 cross-validation.
data:
  source: https://archive.ics.uci.edu/static/public/294/combined+cycle+power+plant.zip
  member: CCPP/Folds5x2_pp.xlsx
  sha256: ccd490981db2a2f079963b3d9f0aea30d9d338900a0285428dfc6385396f4651
  target: PE
  known: [AT, V, AP, RH]
backtest: {method: 5x2, stacked: true}
metric: rmse
schedule: null
models:
  # Its settings were chosen by cross-validation within the first half of the first sheet.
  - name: xgboost-tuned
    model: xgboost
    features: {linear_base: true}
    params:
      {n_estimators: 600, learning_rate: 0.04, max_depth: 8, max_bin: 512, subsample: 0.8,
       colsample_bytree: 0.75, feature_weights: [1, 3, 1, 1]}
  - xgboost
  - linear

  # The published fits, scored on their own training rows.
  - &published
    name: normal-equation
    model: linear
    features: {scale: minmax}
    backtest: {method: in_sample}
  - {<<: *published, name: batch-descent, params: {solver: batch}}
  - {<<: *published, name: stochastic-descent, params: {solver: stochastic, batch_size: 128}}
  - {<<: *published, name: absolute-loss, params: {solver: batch, loss: absolute}}

  # One forest, twice: a split that ignores copies scores it on rows it has already seen.
  - &forest
    name: forest-distinct-rows
    model: sklearn.ensemble.RandomForestRegressor
    features: {defaults: false}
    backtest: {method: kfold, copies: once}
  - {<<: *forest, name: forest-with-copies, backtest: {method: holdout, copies: apart}}
