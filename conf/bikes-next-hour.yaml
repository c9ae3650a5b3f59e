# Capital Bikeshare, Washington DC, 2011: Fanaee-T and Gama (2013), CC BY 4.0. See README.md here.
name: bikes-next-hour
description: The next hour's bike rentals, where slope and memory matter most.
data:
  source: bikes.csv
  time: timestamp
  target: bikers
  country: US
  known: [holiday, workingday, weather, temp, atemp, hum, windspeed]
  observed: [casual, registered]  # they sum to the target, so only their past may be used
forecast: {horizon: 1, interval: 0.8}
backtest: {origins: 672, refit_every: 336}
