import numpy as np
import pytest

from endostudio.vision.encoding import write_png
from endostudio.vision.pipeline import Analysis, analyse, stages
from endostudio.vision.pipeline.detection import Detector
from tests.vision.screens import tissue, write_video

SIZE = (96, 64)


class Colour(Detector):
    def detect(self, frame):
        return {"colour": frame.picture.mean(axis=(0, 1), dtype=np.float32)}

    def finish(self, results):
        red = results["colour"][:, 0]
        return {"is_reddest": red == red.max()}


@pytest.fixture(autouse=True)
def one_more_line(monkeypatch):
    monkeypatch.setattr(stages, "DETECTORS", [*stages.DETECTORS, Colour])


def stored(source):
    analyse(source).save(path := source.with_suffix(".npz"))
    return Analysis.load(path).results


def test_a_new_detectors_results_are_stored_by_name(tmp_path):
    pictures = [tissue(SIZE) // 2, tissue(SIZE), tissue(SIZE) // 2]
    results = stored(write_video(tmp_path / "clip.mp4", pictures))
    assert results["colour"] == pytest.approx(np.mean(pictures, axis=(1, 2)), abs=4)
    assert results["is_reddest"].tolist() == [False, True, False]


def test_the_same_detector_sees_stills(tmp_path):
    write_png(tmp_path / "still.png", tissue(SIZE))
    results = stored(tmp_path / "still.png")
    assert results["colour"] == pytest.approx(np.mean([tissue(SIZE)], axis=(1, 2)), abs=1)
    assert results["is_reddest"].tolist() == [True]
