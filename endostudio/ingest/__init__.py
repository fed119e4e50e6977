"""Uploads, recordings and their frames."""
