"""A real `endostudio serve` or `demo`, with its workers, and a real browser."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import requests


def wait_until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def command(*arguments):
    """ENDOSTUDIO_COMMAND names another installation to test, such as a wheel's."""
    program = os.environ.get("ENDOSTUDIO_COMMAND", Path(sys.executable).with_name("endostudio"))
    return [str(program), *map(str, arguments)]


def launch_chromium(playwright):
    """The system's Chromium if there is one, else the one that `playwright install` fetched."""
    names = (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, (shutil.which(name) for name in names if name)), None)
    return playwright.chromium.launch(executable_path=path)


class Site:
    def __init__(self, folder, verb="serve", **settings):
        self.data_dir, self.log = folder / "data", folder / "log.txt"
        environment = os.environ | {
            f"ENDOSTUDIO_{name}": str(value) for name, value in settings.items()
        }
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command(verb, "--data-dir", self.data_dir, "--port", 0),
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        def address():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"running at (\S+)", self.log.read_text())

        try:
            self.url = wait_until(address, 900)[1]
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.process.terminate()
        self.process.wait()

    def query(self, sql, *values):
        with closing(sqlite3.connect(self.data_dir / "endostudio.sqlite3", timeout=30)) as database:
            return database.execute(sql, values).fetchall()

    def api(self, token):
        return Api(f"{self.url}/api/v1/", token)


class Api:
    def __init__(self, root, token):
        self.root, self.headers = root, {"Authorization": f"Token {token}"}

    def request(self, method, path, **body):
        return requests.request(method, self.root + path, json=body or None, headers=self.headers)

    def _json(self, method, path, **body):
        response = self.request(method, path, **body)
        assert response.ok, response.text
        return response.json()

    def get(self, path):
        return self._json("GET", path)

    def list(self, path):
        return self.get(path)["results"]

    def post(self, path, **body):
        return self._json("POST", path, **body)

    def patch(self, path, **body):
        return self._json("PATCH", path, **body)
