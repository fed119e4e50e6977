import cv2
import numpy as np
import pytest
import shapely

from endostudio.vision.assist.sam.polygon import polygon_of
from tests.vision.assist.shapes import circle, dice

SIZE = (1280, 1024)


def disc(x, y, radius):
    """Logits over a picture of `SIZE`, positive within the circle."""
    rows, columns = (np.indices((256, 256)) + 0.5) / 256
    return (radius - np.hypot(columns * SIZE[0] - x, rows * SIZE[1] - y)).astype(np.float32)


@pytest.mark.parametrize("radius", [20, 100, 400])
def test_a_disc_keeps_its_place_and_area_with_few_vertices(radius):
    outline = polygon_of(disc(700, 500, radius), SIZE)

    polygon = shapely.Polygon(outline)
    assert 12 <= len(outline) <= 30
    assert dice(outline, circle(700, 500, radius, 200)) > 0.98
    assert polygon.centroid.coords[0] == pytest.approx((700, 500), abs=0.5)


def test_an_empty_mask_gives_nothing():
    assert polygon_of(disc(700, 500, -1), SIZE) is None


def test_a_full_mask_gives_the_whole_picture():
    outline = polygon_of(disc(700, 500, 5000), SIZE)
    assert shapely.Polygon(outline).area == pytest.approx(SIZE[0] * SIZE[1], rel=0.002)


def test_a_highlight_leaves_no_hole():
    ring = np.minimum(disc(700, 500, 200), -disc(700, 500, 80))
    assert dice(polygon_of(ring, SIZE), circle(700, 500, 200, 200)) > 0.98


def test_a_click_outweighs_size_in_choosing_a_region():
    two = np.maximum(disc(300, 300, 200), disc(900, 700, 60))

    assert dice(polygon_of(two, SIZE), circle(300, 300, 200)) > 0.97
    assert dice(polygon_of(two, SIZE, [(910, 690)]), circle(900, 700, 60)) > 0.97


@pytest.mark.parametrize("grain", [1, 3, 10])
@pytest.mark.parametrize("seed", range(4))
def test_a_ragged_mask_still_gives_a_simple_polygon_inside_the_picture(seed, grain):
    noise = np.random.default_rng(seed).normal(size=(256, 256)).astype(np.float32)

    outline = polygon_of(cv2.GaussianBlur(noise, (0, 0), grain), SIZE)

    assert 3 <= len(outline) <= 30
    assert shapely.Polygon(outline).is_valid
    assert shapely.box(0, 0, *SIZE).covers(shapely.Polygon(outline))
