"""A site with no server, on which commands and scripts run in processes of their own."""

import subprocess
import sys
from pathlib import Path

from tests.support.services import ONE_MACHINE
from tests.support.site import Running, command

ROOT = Path(__file__).parents[2]


class Place(Running):
    """On SQLite and a folder, unless it is given other settings."""

    def __init__(self, folder, **settings):
        super().__init__(folder, ONE_MACHINE | settings)

    def run(self, *arguments):
        return self._run(command(*arguments, "--data-dir", self.data_dir))

    def does(self, *arguments):
        result = self.run(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def refuses(self, *arguments):
        result = self.run(*arguments)
        assert result.returncode == 1 and result.stderr.count("\n") == 1, result.stderr
        return result.stderr

    def script(self, code):
        return [sys.executable, "-c", f"import os, django; django.setup()\n{code}"]

    def python(self, code, status=0):
        result = self._run(self.script(code))
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr * bool(status)

    def _run(self, line):
        options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL}
        return subprocess.run(line, env=self.environment, cwd=ROOT, **options)
