import cv2
import numpy as np
import pytest

from endostudio.vision.hrme.nuclei import find_nuclei


def plain(centres, size=(90, 131), radius=10):
    grey = np.full(size, 12, np.float32)
    for centre in centres:
        cv2.circle(grey, centre, radius, 140, -1)
    return cv2.GaussianBlur(grey, (0, 0), 1) + np.random.default_rng(0).normal(0, 2, size).astype(
        "f"
    )


def test_touching_nuclei_are_parted():
    centres = [(30, 40), (49, 42), (100, 60)]
    nuclei = find_nuclei(plain(centres))
    assert sorted(nuclei[y, x] for x, y in centres) == [1, 2, 3]
    assert np.bincount(nuclei.ravel())[1:] == pytest.approx([np.pi * 100] * 3, rel=0.2)


def test_a_nucleus_on_the_seam_of_two_tiles_is_one():
    assert find_nuclei(plain([(1024, 30), (1150, 30)], size=(60, 1200))).max() == 2


@pytest.mark.parametrize("grey", [plain([]), np.zeros((64, 64), "f"), np.ones((1, 1), "f")])
def test_an_empty_image_has_none(grey):
    assert np.array_equal(find_nuclei(grey), np.zeros(grey.shape))
