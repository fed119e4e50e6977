"""Endoscopy video in, annotated datasets out."""
