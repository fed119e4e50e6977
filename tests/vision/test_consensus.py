import pytest

from endostudio.vision.consensus import agreement, dice, majority
from endostudio.vision.shapes import Kind, Shape, corners_of, mask_of

SIZE = (100, 100)


def box(left, right, label=1):
    return Shape(Kind.BOX, label, ((left, 0), (right, 10)))


def strip(left, right, label=1):
    return Shape(Kind.POLYGON, label, corners_of(box(left, right)))


def point(x, y):
    return Shape(Kind.POINT, 5, ((x, y),))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([strip(0, 20)], [strip(10, 30)], 0.5),
        ([strip(0, 20), strip(10, 30)], [strip(0, 30)], 1),
        ([strip(0, 20)], [strip(0, 20, label=2)], 0),
        ([strip(0, 20)], [], 0),
        ([], [], 1),
        ([point(50, 50)], [point(52, 51)], 1),
        ([strip(0, 20), point(50, 50)], [strip(0, 20), point(70, 50)], 0),
        ([Shape(Kind.FRAME, 8), Shape(Kind.FRAME, 9)], [Shape(Kind.FRAME, 8)], 2 / 3),
    ],
)
def test_dice(first, second, expected):
    assert dice(first, second, SIZE) == dice(second, first, SIZE) == pytest.approx(expected)


def test_agreement_is_the_mean_over_pairs():
    assert agreement([[strip(0, 20)], [strip(0, 20)], []], SIZE) == pytest.approx(1 / 3)


def test_two_of_three_make_the_truth():
    (agreed,) = majority([[strip(0, 30)], [strip(10, 40)], [strip(20, 50)]], SIZE)
    assert (mask_of(agreed, SIZE) == mask_of(strip(10, 40), SIZE)).all()


def test_one_rater_cannot_vote_twice():
    assert majority([[strip(0, 30), strip(0, 30)], [], []], SIZE) == []


def test_separate_lesions_stay_separate_and_boxes_stay_boxes():
    answers = [[box(0, 20), box(60, 80)], [box(5, 20), box(60, 90)]]
    found = [(shape.kind, shape.points) for shape in majority(answers, SIZE)]
    assert found == [(Kind.BOX, ((5, 0), (20, 10))), (Kind.BOX, ((60, 0), (80, 10)))]


def test_landmarks_take_the_median_and_classes_a_vote():
    answers = [
        [point(10, 10), Shape(Kind.FRAME, 8)],
        [point(12, 14), Shape(Kind.FRAME, 8)],
        [point(90, 12), Shape(Kind.FRAME, 9)],
    ]
    found = [(shape.label, shape.points) for shape in majority(answers, SIZE)]
    assert found == [(5, ((12, 12),)), (8, ())]
