"""Endoscopy video in, annotated datasets out."""

import os

# A hospital's server reports to nobody. Both libraries read this as they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
