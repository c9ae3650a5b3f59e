# Capital Bikeshare, Washington DC, 2011 and 2012: Fanaee-T and Gama (2013), doi:10.24432/C5W894,
# CC BY 4.0.
name: bike-ablation
description: What each group of features adds to hourly bike rentals, and what shuffling hides.
data:
  source: https://archive.ics.uci.edu/static/public/275/bike+sharing+dataset.zip
  member: hour.csv
  sha256: e03de4ee4ef4dc376ac6e04bf829673c6269e8eba5c60fa121640fa2f829504f
  time: [dteday, hr]
  target: cnt
  known: [temp, hum, windspeed, season, yr, workingday, weathersit, holiday]
  categorical: [season, yr, workingday, weathersit, holiday]
forecast: {horizon: 24}
backtest: {method: in_sample, clip: false}
metric: rmse
schedule: null
models:
  # Codes as plain numbers.
  - &raw
    name: raw
    model: linear
    params: {solver: batch}
    features:
      {defaults: false, one_hot: false, calendar: [month, weekday, hour, trend], scale: minmax}
  - <<: *raw
    name: raw-normal-equation
    params: {solver: normal}
    backtest: &seed1 {method: holdout, holdout: 0.2, seed: 1, clip: false}
  - {<<: *raw, name: raw-absolute-loss, params: {solver: batch, loss: absolute}}

  # Codes as one-hot columns, a group at a time.
  - {name: temperature, model: linear, features: {defaults: false, columns: [temp]}}
  - {name: hour, model: linear, features: &hour {defaults: false, columns: [], calendar: [hour]}}
  - {name: all, model: linear, features: &all {defaults: false, calendar: [month, weekday, hour]}}
  - name: trimmed
    model: linear
    features: {<<: *hour, columns: [temp, hum, windspeed, season, yr, workingday, weathersit]}
  - name: most-trimmed
    model: linear
    features: {<<: *hour, columns: [temp, season, yr, workingday]}
  - name: final
    model: linear
    features: {<<: *hour, columns: [temp, season, workingday]}
  - name: slope-and-memory
    model: linear
    features: {<<: *all, lags: [1], slope: true}
    backtest: {method: in_sample, complete_rows: true, clip: false}

  # Flexible models on shuffled hours, as published.
  - &polynomial
    name: polynomial
    model: polynomial
    params: {alpha: 0.001}
    features: *all
    backtest: {<<: *seed1, seed: 3}
  - &polynomial-reduced
    <<: *polynomial
    name: polynomial-reduced
    features: &reduced
      {<<: *hour, columns: [temp, hum, windspeed, season, workingday, weathersit, holiday]}
  - &boosting
    name: boosting
    model: sklearn.ensemble.GradientBoostingRegressor
    features: *all
    backtest: *seed1
  - &boosting-reduced {<<: *boosting, name: boosting-reduced, features: *reduced}
  - &forest {<<: *boosting, name: forest, model: sklearn.ensemble.RandomForestRegressor}
  - &forest-reduced {<<: *forest, name: forest-reduced, features: *reduced}

  # The same six, forecasting each of the last fifth of the days from earlier days only.
  - {<<: *polynomial, name: polynomial-rolling, backtest: &rolling {origins: 146, refit_every: 73}}
  - {<<: *polynomial-reduced, name: polynomial-reduced-rolling, backtest: *rolling}
  - {<<: *boosting, name: boosting-rolling, backtest: *rolling}
  - {<<: *boosting-reduced, name: boosting-reduced-rolling, backtest: *rolling}
  - {<<: *forest, name: forest-rolling, backtest: *rolling}
  - {<<: *forest-reduced, name: forest-reduced-rolling, backtest: *rolling}
