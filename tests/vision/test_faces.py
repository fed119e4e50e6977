import cv2
import numpy as np
import pytest

from endostudio.vision.faces import face_score
from endostudio.vision.pipeline.outside import FACE, POSSIBLE_FACE
from tests.support.outside import face, page, table
from tests.vision.screens import screen, shape, tissue

SIZE = (240, 240)
ROUND = shape("circle", (0, 0, *SIZE), SIZE)


@pytest.mark.parametrize("angle", range(0, 360, 45))
def test_a_face_is_found_any_way_up_in_a_round_blurred_tinted_view(angle):
    turned = cv2.warpAffine(face(SIZE), cv2.getRotationMatrix2D((120, 120), angle, 1), SIZE)
    seen = cv2.GaussianBlur(turned, (0, 0), 1.5) * (0.9, 0.6, 0.5) * ROUND[..., None]
    assert face_score(seen.astype(np.uint8)) > FACE


def test_a_small_face_in_an_inset_is_found():
    picture = tissue((640, 480))
    picture[:120, :160] = face((160, 120))
    assert face_score(picture) > FACE


def test_other_things_are_no_face():
    pictures = [screen(ROUND), tissue(), table(), page(), tissue((1, 1)), tissue((600, 2))]
    assert max(map(face_score, pictures)) < POSSIBLE_FACE
