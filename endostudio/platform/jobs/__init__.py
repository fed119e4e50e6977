"""The job door: the one way to start, report on, cancel and retry background work."""
