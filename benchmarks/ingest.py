"""Speed and memory of `endostudio select`, beside bare decoding and the published pipeline.

ENDOSTUDIO_PUBLIC_DATA=... python benchmarks/ingest.py [--torch-python PATH] [--repeats N] [--quick]

Every figure is of a whole process, start-up included, except bare decoding and the published
pipeline, which are given theirs for free.
"""

import argparse
import csv
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import pytesseract

from endostudio.vision.decoding import Video

CLIPS = ["composed-exam/exam.mp4", "videos/larynx_stroboscopy.mp4", "videos/laparoscopy.mp4"]
SAMPLE = 8

# Random weights cost the same as fitted ones. 600 pixels is the network's own input size.
EFFICIENTNET = """
import time, timm, torch
network, frame = timm.create_model("tf_efficientnet_b7").eval(), torch.rand(1, 3, 600, 600)
seconds = []
with torch.inference_mode():
    for _ in range(4):
        started = time.perf_counter()
        network(frame)
        seconds.append(time.perf_counter() - started)
print(min(seconds))
"""


def decoding(clip: Path, threads: str) -> dict[str, float]:
    """Every frame, with no conversion to RGB. "SLICE" is PyAV's default; "AUTO" uses every core."""
    wall, cpu = time.perf_counter(), time.process_time()
    with av.open(clip) as container:  # noqa: TID251 (the baseline must not use our code)
        container.streams.video[0].thread_type = threads
        for _ in container.decode(video=0):
            pass
    return {"wall_s": time.perf_counter() - wall, "cpu_s": time.process_time() - cpu}


def selecting(clip: Path, out: Path) -> dict[str, float]:
    command = [Path(sys.executable).with_name("endostudio"), "select", clip, "--out", out]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("endostudio select failed.")
    wall_s = time.perf_counter() - started
    return {"wall_s": wall_s, "cpu_s": usage.ru_utime + usage.ru_stime, "peak_mb": megabytes(usage)}


def megabytes(usage: resource.struct_rusage) -> float:
    """The peak of the largest process. Linux counts in kibibytes, and macOS in bytes."""
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def tesseract_s(clip: Path, frame_count: int) -> float | None:
    if not shutil.which("tesseract"):
        print("Cannot time Tesseract: it is not installed.", file=sys.stderr)
        return None
    seconds = []
    with Video(clip) as video:
        for frame in video.frames():
            if frame.index % (frame_count // SAMPLE) == 0:
                started = time.perf_counter()
                pytesseract.image_to_string(frame.rgb())
                seconds.append(time.perf_counter() - started)
    return sum(seconds) / len(seconds)


def efficientnet_s(python: str) -> float | None:
    result = subprocess.run([python, "-c", EFFICIENTNET], capture_output=True, text=True)
    if result.returncode:
        print("Cannot time EfficientNet-B7: give --torch-python with timm.", file=sys.stderr)
        return None
    return float(result.stdout)


def repeated(clip: Path, times: int, target: Path) -> Path:
    """The same packets over and over, with no new encoding."""
    with av.open(target, "w") as longer:  # noqa: TID251
        for turn in range(times):
            with av.open(clip) as source:  # noqa: TID251
                stream = source.streams.video[0]
                copy = longer.streams[0] if turn else longer.add_stream_from_template(stream)
                for packet in source.demux(stream):
                    if packet.size:
                        packet.pts += turn * stream.duration
                        packet.dts += turn * stream.duration
                        packet.stream = copy
                        longer.mux(packet)
    return target


def compare(
    clip: Path, out: Path, repeats: int, network_s: float | None, quick: bool
) -> dict[str, object]:
    runs = [
        (decoding(clip, "SLICE"), decoding(clip, "AUTO"), selecting(clip, out))
        for _ in range(repeats)
    ]
    bare, parallel, ours = (
        {key: min(run[key] for run in side) for key in side[0]} for side in zip(*runs, strict=True)
    )
    with (out / "frames.csv").open() as table:
        modalities = [row["modality"] for row in csv.DictReader(table)]
    ocr_s = None if quick else tesseract_s(clip, len(modalities))
    nbi_frames = modalities.count("nbi")
    published_s = None
    if ocr_s and (network_s or not nbi_frames):
        published_s = bare["wall_s"] + len(modalities) * ocr_s + nbi_frames * (network_s or 0)
    return {
        "frames": len(modalities),
        "nbi_frames": nbi_frames,
        "decoding": bare,
        "decoding_on_all_cores": parallel,
        "select": ours,
        "times_decoding": ours["wall_s"] / bare["wall_s"],
        "times_decoding_on_all_cores": ours["wall_s"] / parallel["wall_s"],
        "times_decoding_cpu": ours["cpu_s"] / bare["cpu_s"],
        "tesseract_s_per_frame": ocr_s,
        "published_s": published_s,
        "times_faster_than_published": published_s and published_s / ours["wall_s"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-python", default=sys.executable, help="one with torch and timm")
    parser.add_argument("--repeats", type=int, default=3, help="the quickest of these counts")
    parser.add_argument("--quick", action="store_true", help="no published pipeline or long video")
    arguments = parser.parse_args()
    if not (folder := os.environ.get("ENDOSTUDIO_PUBLIC_DATA")):
        print(json.dumps({"skipped": "set ENDOSTUDIO_PUBLIC_DATA"}))
        return
    clips = [Path(folder) / clip for clip in CLIPS]
    figures: dict[str, object] = {"cores": os.cpu_count(), "load_before": os.getloadavg()[0]}
    with TemporaryDirectory() as scratch:
        out = Path(scratch) / "out"
        tenfold = network_s = None
        if not arguments.quick:
            # First, as a child's peak starts from that of this process, which the rest would raise.
            tenfold = selecting(repeated(clips[0], 10, Path(scratch) / "longer.mp4"), out)
            network_s = efficientnet_s(arguments.torch_python)
        figures |= {"ten_times_the_length": tenfold, "efficientnet_s_per_frame": network_s}
        for clip in clips:
            figures[clip.stem] = compare(clip, out, arguments.repeats, network_s, arguments.quick)
    print(json.dumps(json.loads(json.dumps(figures), parse_float=lambda x: round(float(x), 2))))


if __name__ == "__main__":
    main()
