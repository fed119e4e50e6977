"""Vocal-fold motility from five points on three frames."""
