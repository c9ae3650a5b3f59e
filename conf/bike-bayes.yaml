# Capital Bikeshare, Washington DC, 2011 and 2012: Fanaee-T and Gama (2013), doi:10.24432/C5W894,
# CC BY 4.0.
name: bike-bayes
description: Daily bike rentals on temperature and humidity, under three priors and block by block.
data:
  source: https://archive.ics.uci.edu/static/public/275/bike+sharing+dataset.zip
  member: day.csv
  sha256: a6bcf826782d3c0fbfdcbeead17cd0884185a0dafe8ff10cd48a874ee7ba18be
  time: dteday
  target: cnt
  known: [temp, hum]
  sample: {rows: 360, seed: 42}
backtest: {method: in_sample}
metric: rmse
seed: 42
schedule: null
models:
  - {name: least-squares, model: linear, features: {defaults: false}}
  - {model: bayesian, params: &A {coefficients: 10000, sigma: 3000}, features: {defaults: false}}
analysis:
  engine: exact  # `nuts` repeats the published sampler, whose settings are the defaults
  features: {defaults: false}
  priors:
    A: *A
    B: {coefficients: 100000, sigma: 30000}
    C: {coefficients: 1000, sigma: 300}
  blocks: 4
  updating: [exact, moment_matched]
