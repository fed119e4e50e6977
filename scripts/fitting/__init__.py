"""What the fitting scripts and the benchmarks share."""
