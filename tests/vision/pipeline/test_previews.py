import numpy as np

from endostudio.vision.decoding import read_stills
from endostudio.vision.pipeline import previews
from tests.support.outside import face


def test_a_preview_holds_the_mean_colours_of_48_blocks_and_nothing_else(tmp_path):
    picture = face((320, 240))
    # Every pixel moves within its block, which leaves no face.
    blocks = picture.reshape(6, 40, 8, 40, 3).swapaxes(1, 2).reshape(6, 8, 1600, 3)
    shuffled = np.random.default_rng(0).permutation(blocks, axis=2)
    scrambled = shuffled.reshape(6, 8, 40, 40, 3).swapaxes(1, 2).reshape(240, 320, 3)
    for name, one in (("face.jpg", picture), ("scrambled.jpg", scrambled)):
        previews.write_preview(tmp_path / name, [previews.miniature_of(one)] * 2)

    assert (tmp_path / "face.jpg").read_bytes() == (tmp_path / "scrambled.jpg").read_bytes()
    preview = next(read_stills(tmp_path / "face.jpg"))
    assert np.allclose(preview.mean(axis=(0, 1)), picture.mean(axis=(0, 1)), atol=6)


def test_a_preview_shows_both_ends_and_no_frame_twice():
    assert previews.samples_of((10, 110)) == [10, 30, 50, 70, 90, 110]
    assert previews.samples_of((3, 4)) == [3, 4]
