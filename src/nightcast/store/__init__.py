"""What a workspace keeps: MLflow runs, champions, snapshots and forecasts."""
