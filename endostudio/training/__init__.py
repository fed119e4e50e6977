"""Training runs, their reports, and retraining."""
