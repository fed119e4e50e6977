"""The model registry, deployments, and running a deployed model."""
