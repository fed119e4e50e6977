"""The examples in docs/api.md, as they are printed."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zipfile import ZipFile

import pytest

from endostudio.annotation.models import Proposal
from endostudio.platform.services.institutions import create_token
from tests.datasets.support import annotated
from tests.support.site import wait_until

PAGE = Path(__file__).parents[2] / "docs/api.md"
OURS, THEIRS = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)


@pytest.fixture
def run(hospital, live_server, monkeypatch, tmp_path):
    monkeypatch.setenv("ENDOSTUDIO_SERVER", live_server.url)
    monkeypatch.setenv("ENDOSTUDIO_TOKEN", create_token(hospital.engineer, "docs"))
    monkeypatch.chdir(tmp_path)
    annotated(hospital, patients=1)

    def example(code):
        with ThreadPoolExecutor() as pool:
            running = pool.submit(exec, code, names := {})
            wait_until(lambda: hospital.work() or running.done())
            running.result()
        return names

    return example


def test_our_own_api(run):
    run(OURS)
    with ZipFile("coco.zip") as archive:
        assert sum(name.startswith("images/") for name in archive.namelist()) == 2


def test_label_studios_client(hospital, run):
    (unanswered,) = hospital.frames(1, "P-2")
    assert len(run(THEIRS)["agreed"]) == 2
    assert Proposal.objects.get().frame == unanswered
