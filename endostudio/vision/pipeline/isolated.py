"""The pipeline in a child process, where a file that crashes or hangs a decoder can do no harm.

The child reads one JSON request and answers in JSON lines: see `child`. It is killed when it
takes too long, when it stalls, and when `progress` raises, which is how a caller cancels.
"""

import json
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from endostudio.vision.decoding.limits import DEFAULT_LIMITS, Limits
from endostudio.vision.deidentify.geometry import Box
from endostudio.vision.errors import BadInput
from endostudio.vision.pipeline.analysis import Analysis, Span
from endostudio.vision.pipeline.options import NO_EDITS, BadgeReader, Edits, unreported
from endostudio.vision.pipeline.staging import staged
from endostudio.vision.types import Progress

# -P keeps the working directory, which may hold anyone's files, off the import path.
COMMAND = (sys.executable, "-P", "-m", "endostudio.vision.pipeline.child")
STALL_S = 300.0
"""The longest that the child may go without finishing a frame."""
TIME_LIMIT_S = 48 * 3600.0
"""Far more than the longest, largest video that the default `Limits` let in should need."""
_HEARTBEAT_S = 1.0


def analyse(
    source: Path,
    *,
    limits: Limits = DEFAULT_LIMITS,
    badge_reader: BadgeReader = "rapidocr",
    masks: tuple[Box, ...] = (),
    frame_filter: Path | None = None,
    microscopy: bool = False,
    patches: bool = False,
    progress: Progress = unreported,
) -> Analysis:
    with TemporaryDirectory(prefix="endostudio-") as scratch:
        result = Path(scratch) / "analysis"
        options = {"limits": limits, "badge_reader": badge_reader, "masks": masks}
        method = {"frame_filter": frame_filter, "microscopy": microscopy, "patches": patches}
        run("analyse", {"source": source, "result": result, **options, **method}, progress)
        return Analysis.load(result)


def bring_back(
    source: Path,
    analysis: Analysis,
    spans: Sequence[Span],
    *,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress = unreported,
) -> Analysis:
    with TemporaryDirectory(prefix="endostudio-") as scratch:
        analysis.save(stored := Path(scratch) / "analysis")
        files = {"source": source, "analysis": stored, "result": stored}
        run("bring-back", files | {"spans": list(spans), "limits": limits}, progress)
        return Analysis.load(stored)


def render(
    source: Path,
    analysis: Analysis,
    out: Path,
    *,
    indices: Sequence[int],
    edits: Edits = NO_EDITS,
    playback: bool = False,
    from_cleaned: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress = unreported,
) -> None:
    # Staged on this side, as a child that is killed cannot tidy up.
    with TemporaryDirectory(prefix="endostudio-") as scratch, staged(out) as staging:
        stored = Path(scratch) / "analysis"
        analysis.save(stored)
        files = {"source": source, "analysis": stored, "out": staging}
        options = {"edits": edits, "playback": playback, "from_cleaned": from_cleaned}
        frames = {"indices": [int(index) for index in indices], "limits": limits}
        run("render", files | options | frames, progress)


def run(task: str, arguments: dict[str, Any], progress: Progress) -> Any:
    """Runs one of `child.TASKS`, and returns what that returns."""
    request = json.dumps({"task": task, "arguments": arguments}, default=_plain)
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL  # Libraries print file names and metadata.
    with subprocess.Popen(COMMAND, stdin=pipe, stdout=pipe, stderr=nowhere, text=True) as child:
        assert child.stdin and child.stdout
        lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        listener = threading.Thread(target=_listen, args=(child.stdout, lines), daemon=True)
        listener.start()
        try:
            # The pipe then stays open: its closing tells the child that this process has died.
            print(request, file=child.stdin, flush=True)
            return _await_result(lines, progress)
        finally:
            child.kill()
            listener.join()


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else asdict(value)


def _listen(output: IO[str], lines: queue.SimpleQueue[str]) -> None:
    for line in output:
        lines.put(line)
    lines.put("")


def _await_result(lines: queue.SimpleQueue[str], progress: Progress) -> Any:
    started = heard = time.monotonic()
    stage, done = "Opening the file", 0.0
    while True:
        progress(stage, done)
        if time.monotonic() - started > TIME_LIMIT_S:
            raise BadInput("Processing the file took too long, and was stopped.")
        try:
            line = lines.get(timeout=_HEARTBEAT_S)
        except queue.Empty:
            if time.monotonic() - heard >= STALL_S:
                raise BadInput(
                    "Reading the file stalled, and was stopped. It may be damaged."
                ) from None
            continue
        heard = time.monotonic()
        match json.loads(line) if line.endswith("\n") else None:
            case {"progress": [str(stage), float(done)]}:
                pass
            case {"result": result}:
                return result
            case {"bad_input": str(message)}:
                raise BadInput(message)
            case {"os_error": [number, message]}:
                raise OSError(number, message)
            case {"crash": str(where)}:
                raise BadInput(f"Processing the file crashed ({where}).")
            case _:
                raise BadInput("Processing the file crashed. It may be damaged, or memory ran out.")
