from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from endostudio.vision.decoding import VideoFrame
from tests.vision.decoding.media import (
    COLOURS,
    clip,
    numbered,
    numbers,
    patch_error,
    patches,
    read,
    times,
    write_video,
)

BT709, UNTAGGED, BT601 = 1, 2, 6
LUMA_WEIGHTS = {BT709: [0.2126, 0.7152, 0.0722], BT601: [0.299, 0.587, 0.114]}
INTERLACED = {"flags": "+ildct+ilme"}


def ycbcr(rgb, matrix, full_range=False, bits=8):
    """Converted by the standards' formulas, so that swscale is not checked against itself."""
    red, _, blue = weights = LUMA_WEIGHTS[matrix]
    luma = rgb / 255 @ weights
    chroma = (
        (rgb[..., 2] / 255 - luma) / (2 - 2 * blue),
        (rgb[..., 0] / 255 - luma) / (2 - 2 * red),
    )
    black, luma_span, chroma_span = (0, 255, 255) if full_range else (16, 219, 224)
    planes = [black + luma_span * luma, *(128 + chroma_span * c[::2, ::2] for c in chroma)]
    frame = av.VideoFrame(rgb.shape[1], rgb.shape[0], "yuv420p" if bits == 8 else "yuv420p10le")
    for plane, values in zip(frame.planes, planes, strict=True):
        rows = np.frombuffer(plane, "u1" if bits == 8 else "<u2").reshape(plane.height, -1)
        rows[:, : plane.width] = np.round(values * 2 ** (bits - 8))
    return frame


def tagged(matrix, full_range=False):
    def prepare(stream):
        stream.codec_context.colorspace = matrix
        stream.codec_context.color_range = 2 if full_range else 1

    return prepare


def with_pixel_aspect(ratio):
    return lambda stream: setattr(stream.codec_context, "sample_aspect_ratio", ratio)


@pytest.mark.parametrize("matrix", [BT709, BT601])
@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("scan", [{}, INTERLACED], ids=["progressive", "interlaced"])
def test_colours_are_within_two_levels(path, matrix, full_range, bits, scan):
    picture = ycbcr(patches(), matrix, full_range, bits)
    write_video(
        path,
        [picture],
        pixel_format=picture.format.name,
        options={"qp": "1", **scan},
        prepare=tagged(matrix, full_range),
    )

    (frame,), _ = read(path)

    assert patch_error(frame.rgb()) <= 2
    assert patch_error(frame.rgb((60, 30))) <= 2
    for luma in frame.grey()[48, 16::32], frame.grey((60, 30))[15, 5::10]:
        assert luma == pytest.approx(COLOURS @ LUMA_WEIGHTS[matrix], abs=2)


@pytest.mark.parametrize(("size", "matrix"), [((720, 576), BT601), ((1280, 720), BT709)])
def test_untagged_colours_are_read_as_players_read_them(path, size, matrix):
    write_video(path, [ycbcr(patches(size), matrix)], options={"qp": "1"}, prepare=tagged(UNTAGGED))

    assert patch_error(read(path)[0][0].rgb()) <= 2


@pytest.mark.parametrize(
    ("codec", "pixel_format"),
    [("mjpeg", "yuvj422p"), ("rawvideo", "bgr24"), ("ffv1", "bgr0"), ("utvideo", "gbrp")],
)
def test_colours_of_capture_card_codecs(path, codec, pixel_format):
    write_video(path, [patches()], "avi", codec, pixel_format=pixel_format)

    assert patch_error(read(path)[0][0].rgb()) <= 2


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotated_video_is_upright(path, degrees, mirrored):
    stored = numbered(0b00010111)
    # FFmpeg's angle is anticlockwise, as NumPy's is, and it mirrors after turning.
    shown = np.rot90(stored, degrees // 90)[:, :: -1 if mirrored else 1]
    write_video(
        path, [stored] * 2, prepare=lambda stream: stream.set_display_rotation(degrees, mirrored)
    )

    frame = read(path)[0][-1]

    assert (frame.height, frame.width, 3) == shown.shape
    assert np.abs(frame.rgb().astype(int) - shown).mean() < 10
    assert frame.rgb((30, 20)).shape == (20, 30, 3)
    assert frame.grey().shape == shown.shape[:2]


@pytest.mark.parametrize(("container", "codec"), [("vob", "mpeg2video"), ("mp4", "libx264")])
def test_interlaced_video_loses_its_combing_and_no_frame(path, container, codec):
    images = clip(12)
    for number, image in enumerate(images):
        image[48:] = 0
        for field in (0, 1):  # A bar that has moved on by the time of the second field.
            left = 8 * number + 4 * field
            image[48 + field :: 2, left : left + 4] = 255
    write_video(path, images, container, codec, options=INTERLACED)

    def combing(grey):
        return np.abs(np.diff(grey[56:90].astype(int), axis=0)).mean()

    frames, _ = read(path)

    assert numbers(frames) == list(range(12))
    assert times(frames) == pytest.approx(np.arange(12) / 25)
    assert max(combing(frame.grey()) for frame in frames[1:-1]) < combing(images[5][..., 0]) / 5


@pytest.mark.parametrize(
    ("stored", "ratio", "shown"),
    [((720, 576), Fraction(16, 15), (768, 576)), ((720, 480), Fraction(8, 9), (720, 540))],
)
def test_a_circle_stays_a_circle(path, stored, ratio, shown):
    disc = cv2.circle(np.zeros((shown[1], shown[0], 3), np.uint8), (300, 250), 200, (255,) * 3, -1)
    write_video(path, [cv2.resize(disc, stored)], prepare=with_pixel_aspect(ratio))

    (frame,), _ = read(path)

    assert (frame.width, frame.height) == shown
    _, _, width, height = cv2.boundingRect((frame.grey() > 128).astype(np.uint8))
    assert (width, height) == pytest.approx((400, 400), abs=2)


def test_an_odd_size_is_kept(path):
    write_video(path, [patches((1600, 839))], "matroska", "ffv1")

    image = read(path)[0][0].rgb()

    assert image.shape == (839, 1600, 3)
    assert image[-1, -1] == pytest.approx(COLOURS[-1], abs=2)


@pytest.mark.parametrize("scan", [{}, INTERLACED], ids=["progressive", "interlaced"])
def test_each_frame_has_its_own_size(path, scan):
    small = write_video(path, clip(10), "mpegts", options=scan).read_bytes()
    wide = with_pixel_aspect(Fraction(4, 3))
    write_video(path, clip(10, (240, 160), first=10), "mpegts", options=scan, prepare=wide)
    path.write_bytes(small + path.read_bytes())

    frames, _ = read(path)

    assert numbers(frames) == list(range(20))
    assert [frame.rgb().shape for frame in frames] == [(96, 128, 3)] * 10 + [(160, 320, 3)] * 10


def test_scaling_down_averages_fine_detail(path):
    stripes = np.zeros((96, 128, 3), np.uint8)
    stripes[:, ::2] = 255
    (frame,), _ = read(write_video(path, [stripes], options={"qp": "1"}))

    assert frame.rgb((16, 12)) == pytest.approx(np.full((12, 16, 3), 128), abs=3)
    assert frame.grey((16, 12)) == pytest.approx(np.full((12, 16), 128), abs=3)


def test_drawing_on_a_result_leaves_the_frame_alone(path):
    (frame,), _ = read(write_video(path, [patches()], "matroska", "ffv1", pixel_format="gray"))
    before = frame.rgb().copy()

    frame.grey()[:] = 0
    frame.rgb()[:] = 0

    assert np.array_equal(frame.rgb(), before)


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p", "yuv444p"])
@pytest.mark.parametrize("size", [(128, 96), (96, 72), (64, 48)])
def test_the_quick_conversion_agrees_with_swscale(path, monkeypatch, pixel_format, size):
    noise = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
    picture = cv2.resize(noise, (128, 96), interpolation=cv2.INTER_CUBIC)
    (frame,), _ = read(write_video(path, [picture], pixel_format=pixel_format))
    with monkeypatch.context() as patch:
        patch.delattr(VideoFrame, "_planes")
        quick = frame.rgb(size)

    monkeypatch.setattr("endostudio.vision.decoding.ycbcr.FORMATS", set())

    assert np.abs(quick.astype(int) - frame.rgb(size)).mean() < 2
