"""Counts of work, which unlike times are the same on every machine."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from django.db import connection

STEPS_PER_CALL = 100


@contextmanager
def database_steps():
    """Counts the instructions that SQLite's virtual machine runs, so that a scan shows."""
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite counts its steps")
    counted = SimpleNamespace(steps=0)

    def count():
        counted.steps += STEPS_PER_CALL

    connection.connection.set_progress_handler(count, STEPS_PER_CALL)
    try:
        yield counted
    finally:
        connection.connection.set_progress_handler(None, 0)
