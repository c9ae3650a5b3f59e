# Capital Bikeshare, Washington DC, 2011 and 2012: Fanaee-T and Gama (2013), doi:10.24432/C5W894,
# CC BY 4.0.
# Later months are in training, so this is interpolation, not forecasting.
name: bike-competition
description: Fill in day 20 onward of every month, as in Kaggle's bike sharing competition.
data:
  source: https://archive.ics.uci.edu/static/public/275/bike+sharing+dataset.zip
  member: hour.csv
  sha256: e03de4ee4ef4dc376ac6e04bf829673c6269e8eba5c60fa121640fa2f829504f
  time: [dteday, hr]
  target: cnt
  known: [season, holiday, workingday, weathersit, temp, atemp, hum, windspeed]
  parts: [casual, registered]
backtest: {method: calendar, train: {day: [1, 19]}}
metric: rmsle
schedule: null
models:
  - &one-model
    name: one-model
    model: xgboost.XGBRegressor
    params: &untuned
      {n_estimators: 400, learning_rate: 0.05, max_depth: 6, subsample: 0.8, colsample_bytree: 0.8}
    features: &plain
      {defaults: false, one_hot: false, log_target: true, calendar: [hour, weekday, month, year]}
  - {<<: *one-model, name: two-parts, parts: true}

  # As published: the four previous hours, fed back in time order, for each part.
  - name: published
    model: autoregressive
    parts: true
    params: {<<: *untuned, window: 4, seasonal_lags: 0}
    features: *plain

  # Four ways to tell a gap's level, averaged. benchmarks/competition.py scores them on days 1–19.
  - name: best
    model: ensemble
    export: {file: submission.csv, columns: {time: datetime, forecast: count}}
    params:
      members:
        - name: smooth-trend
          model: polynomial
          params: {alpha: 3}
          features:
            defaults: false
            log_target: true
            columns: [workingday, weathersit, temp, atemp, hum, windspeed]
            known_means: [2, 12]
            calendar: [hour, weekday, trend]
            cyclical: [hour, day_of_year]
        - &trees
          name: nearby-days
          model: xgboost.XGBRegressor
          parts: true
          params:
            {n_estimators: 500, learning_rate: 0.04, max_depth: 6, subsample: 0.5,
             colsample_bytree: 0.8, min_child_weight: 12}
          features:
            <<: *plain
            known_means: [2, 12, 72]
            calendar: [hour, weekday, trend, year]
            cyclical: [hour, day_of_year]
        - <<: *trees
          name: season-and-year
          features: &dateless
            {<<: *plain, known_means: [2, 12, 72], calendar: [hour, weekday, year], cyclical: [hour]}
        - name: previous-hours
          model: autoregressive
          parts: true
          params:
            {window: 4, seasonal_lags: 0, n_estimators: 400, learning_rate: 0.05, subsample: 0.6,
             colsample_bytree: 0.8, min_child_weight: 10}
          features: {<<: *dateless, known_means: [2, 12], cyclical: [hour, day_of_year]}
