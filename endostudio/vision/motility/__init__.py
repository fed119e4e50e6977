"""Vocal-fold motility from five points on three frames, after chapter 6 of the thesis."""
