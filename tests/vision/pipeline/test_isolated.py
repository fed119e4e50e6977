import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from endostudio.vision.decoding import Limits, read_stills
from endostudio.vision.errors import BadInput
from endostudio.vision.pipeline import Box, Edits, isolated

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="finds the child through /proc")


def workers(parent):
    """The pipeline's processes that `parent` started."""
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    return [
        int(pid)
        for pid in children
        if b"pipeline.child" in Path(f"/proc/{pid}/cmdline").read_bytes()
    ]


def signalling(number):
    def progress(stage, done):
        for worker in workers(os.getpid()):
            os.kill(worker, number)

    return progress


def test_it_gives_what_the_pipeline_gives(recording, analysis, tmp_path):
    shares = []
    result = isolated.analyse(recording, progress=lambda stage, done: shares.append(done))
    assert shares == sorted(shares)
    assert result.views == analysis.views
    assert np.array_equal(result.text, analysis.text)
    assert np.array_equal(result.quality, analysis.quality)

    edits = Edits((Box(0, 0, 1, 0.5),), ((0.5, 0.6),))
    isolated.render(recording, result, tmp_path, indices=np.array([3]), edits=edits, playback=True)
    assert {file.name for file in tmp_path.iterdir()} == {"3.jpg", "3.thumb.jpg", "cleaned.mp4"}
    assert next(read_stills(tmp_path / "3.jpg"))[:100].max() < 3


def test_bad_input_passes_through(recording):
    with pytest.raises(BadInput, match="longer than the limit of 2 seconds"):
        isolated.analyse(recording, limits=Limits(max_seconds=2))


@on_linux
def test_raising_in_progress_ends_the_child_and_leaves_nothing(recording, analysis, tmp_path):
    def cancel(stage, done):
        if stage.startswith("Writing"):
            raise InterruptedError

    with pytest.raises(InterruptedError):
        isolated.render(recording, analysis, tmp_path, indices=[0], playback=True, progress=cancel)
    assert workers(os.getpid()) == []
    assert list(tmp_path.iterdir()) == []


@on_linux
def test_a_crash_is_reported(recording):
    with pytest.raises(BadInput, match="crashed"):
        isolated.analyse(recording, progress=signalling(signal.SIGKILL))


@on_linux
@pytest.mark.parametrize(
    ("limit", "message"), [("STALL_S", "stalled"), ("TIME_LIMIT_S", "too long")]
)
def test_a_child_that_hangs_is_ended(recording, monkeypatch, limit, message):
    monkeypatch.setattr(isolated, limit, 0.3)
    with pytest.raises(BadInput, match=message):
        isolated.analyse(recording, progress=signalling(signal.SIGSTOP))
    assert workers(os.getpid()) == []


def test_the_child_ends_when_its_parent_is_gone(tmp_path):
    os.mkfifo(endless := tmp_path / "analysis")  # Opening it blocks for ever.
    request = f'{{"task": "render", "arguments": {{"analysis": "{endless}"}}}}\n'
    # The pipe closes after the request, as it does when a parent dies.
    child = subprocess.run(
        isolated.COMMAND, input=request, capture_output=True, text=True, timeout=120
    )
    assert (child.returncode, child.stdout) == (1, "")
