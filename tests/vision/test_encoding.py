import av
import numpy as np
import pytest
from PIL import Image

from endostudio.vision.decoding import read_stills
from endostudio.vision.encoding import VideoWriter, write_jpeg, write_png, write_thumbnail
from tests.vision.decoding.media import clip, numbered, numbers, patch_error, patches, read, times


@pytest.fixture
def path(tmp_path):
    return tmp_path / "written"


def write(path, images, times_s):
    with VideoWriter(path, images[0].shape[1::-1]) as writer:
        for image, time_s in zip(images, times_s, strict=True):
            writer.write(image, time_s)


def test_frame_n_in_is_frame_n_out_at_its_time(path):
    times_s = [0, 0.04, 0.05, 0.5, 0.5, 0.5333, 7, 7.04]
    write(path, clip(8), times_s)

    frames, damage = read(path)

    assert (numbers(frames), damage) == (list(range(8)), "")
    assert times(frames) == pytest.approx(times_s, abs=1e-4)


def test_it_is_what_browsers_play_and_holds_nothing_else(path):
    write(path, [patches()] * 130, np.arange(130) / 25)

    with av.open(path) as container:
        (stream,) = container.streams
        keyframes = [float(p.pts * p.time_base) for p in container.demux() if p.is_keyframe]
        assert (stream.codec_context.name, stream.pix_fmt) == ("h264", "yuv420p")
        assert set(container.metadata) == {"major_brand", "minor_version", "compatible_brands"}
        assert container.duration / av.time_base == pytest.approx(130 / 25)
    assert keyframes == [0, 2, 4]
    data = path.read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize("size", [(192, 96), (1280, 720)])
def test_colours_round_trip(path, size):
    write(path, [patches(size)], [0])

    assert patch_error(read(path)[0][0].rgb()) <= 2


def test_an_odd_size_is_padded_right_and_bottom(path):
    image = np.zeros((51, 75, 3), np.uint8)
    image[10:20, 30:40] = 255
    write(path, [image], [0])

    shown = read(path)[0][0].rgb()

    assert shown.shape == (52, 76, 3)
    assert np.array_equal(shown[:51, :75] > 128, image > 128)


def test_a_crop_can_be_written_as_it_is(path):
    write(path, [patches((192, 200))[50:150:2]], [0])

    assert patch_error(read(path)[0][0].rgb()) <= 2


def test_a_failure_leaves_no_file(path):
    with pytest.raises(ValueError, match="does not fit"):
        write(path, [*clip(60), numbered(0, (64, 48))], range(61))

    assert not path.exists()


def test_stills(path):
    write_png(path, numbered(5))
    assert np.array_equal(*read_stills(path), numbered(5))

    write_jpeg(path, patches())
    assert patch_error(*read_stills(path)) <= 2
    with Image.open(path) as image:
        assert (image.format, len(image.getexif())) == ("JPEG", 0)


@pytest.mark.parametrize(("size", "shrunk"), [((1200, 600), (360, 180)), ((120, 90), (120, 90))])
def test_a_thumbnail_only_shrinks(path, size, shrunk):
    write_thumbnail(path, patches(size))

    assert next(read_stills(path)).shape[1::-1] == shrunk
