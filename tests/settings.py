"""The real settings, on a throwaway data folder."""

import atexit
import os
import shutil
import tempfile

os.environ["ENDOSTUDIO_DATA_DIR"] = tempfile.mkdtemp(prefix="endostudio-tests-")
atexit.register(shutil.rmtree, os.environ["ENDOSTUDIO_DATA_DIR"], ignore_errors=True)

from endostudio.config.settings import *  # noqa: E402, F403
from endostudio.config.settings import DATA_DIR, DATABASES  # noqa: E402

# A file, as in production, so that threads see each other's commits.
DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
