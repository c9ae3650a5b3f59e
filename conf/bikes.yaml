# Capital Bikeshare, Washington DC, 2011: Fanaee-T and Gama (2013), CC BY 4.0. See README.md here.
name: bikes
description: Tomorrow's hourly bike rentals in Washington DC, on the embedded sample.
data:
  source: bikes.csv
  time: timestamp
  target: bikers
  country: US
  known: [holiday, workingday, weather, temp, atemp, hum, windspeed]
  observed: [casual, registered]  # they sum to the target, so only their past may be used
forecast: {horizon: 24, interval: 0.8}
backtest: {origins: 56, refit_every: 28}
