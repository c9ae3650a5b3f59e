"""The Prefect and MLflow servers, and the processes that run them."""
