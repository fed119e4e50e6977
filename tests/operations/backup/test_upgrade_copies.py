import os
import time

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from endostudio.operations.backup import upgrade_copies


@pytest.fixture
def copies(transactional_db, settings, tmp_path):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite is copied.")
    settings.DATA_DIR = tmp_path
    return lambda: sorted(path.name for path in upgrade_copies.folder().glob("*"))


def test_nothing_is_copied_when_no_migration_is_due(copies):
    upgrade_copies.copy_if_migrating()
    assert not copies()


def test_few_are_kept_and_not_for_long(copies):
    upgrade_copies.folder().mkdir()
    for days in (1, 2, 3, 15):
        (path := upgrade_copies.folder() / f"{days}-days.sqlite3").touch()
        os.utime(path, (0, time.time() - days * 86400))
    upgrade_copies.discard_old()
    assert len(copies()) == 3

    recorder = MigrationRecorder(connection)
    recorder.record_unapplied("sessions", "0001_initial")
    try:
        upgrade_copies.copy_if_migrating()
        upgrade_copies.copy_if_migrating()
    finally:
        recorder.record_applied("sessions", "0001_initial")
    assert copies()[:2] == ["1-days.sqlite3", "2-days.sqlite3"] and len(copies()) == 3

    upgrade_copies.discard_all()
    assert not copies()
