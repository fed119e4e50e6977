"""Notices file work inside a transaction, where it would keep every other writer waiting."""

import os
import sys
import traceback
from contextlib import contextmanager

from django.conf import settings
from django.db import transaction

import endostudio
from endostudio.platform.tenancy import is_writing

# Python's audit events: https://docs.python.org/3/library/audit_events.html
ON_A_PATH = {
    *("open", "os.link", "os.listdir", "os.mkdir", "os.remove", "os.rename", "os.rmdir"),
    *("os.scandir", "shutil.copyfile", "shutil.move", "shutil.rmtree"),
}
ANYWHERE = {"endostudio.media", "subprocess.Popen"}
FOLDERS = ("MEDIA_ROOT", "QUARANTINE_DIR", "SCRATCH_DIR", "DROP_DIR", "MODELS_DIR")

_watchers = []


@contextmanager
def file_work_in_transactions():
    """Gives a list that collects where it happened. A job may swallow an error, but not this."""
    _watchers.append(found := [])
    try:
        yield found
    finally:
        _watchers.pop()


@contextmanager
def rolled_back():
    """The test's own transaction, inside which the product may work on files."""
    with (block := transaction.atomic()):
        block._from_testcase = True
        yield
        transaction.set_rollback(True)


def _notice(event, arguments):
    is_file_work = event in ANYWHERE or (event in ON_A_PATH and _is_data(arguments[0]))
    if not (is_file_work and _watchers and is_writing()):
        return
    callers = [frame for frame in traceback.extract_stack() if _is_product(frame.filename)]
    # Nobody else writes during a migration.
    if callers and not any("/migrations/" in frame.filename for frame in callers):
        _watchers[-1].append(f"{event}, from\n{''.join(traceback.format_list(callers[-6:]))}")


def _is_data(path):
    if not _watchers or not isinstance(path, str | os.PathLike):
        return False
    return str(path).startswith(tuple(str(getattr(settings, name)) for name in FOLDERS))


def _is_product(filename):
    return filename.startswith(f"{endostudio.__path__[0]}/")


sys.addaudithook(_notice)
