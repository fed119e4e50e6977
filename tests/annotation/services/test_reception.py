from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from endostudio.annotation.editor_data import frame_data, to_shapes
from endostudio.annotation.models import Reception
from endostudio.annotation.services import reception
from tests.inference.support import blob, deploy, frames_showing, stored_model

POLYP, CYST = 3, 5


def test_outcomes_week_by_week(hospital, tmp_path):
    frames = frames_showing(hospital, tmp_path, [blob()] * 5 + [blob(strength=0)] * 2)
    model = deploy(hospital, stored_model(hospital, tmp_path)).version
    hospital.work()

    def offered(frame):
        (proposal,) = frame_data(frame, hospital.annotator)["proposals"]
        return to_shapes([proposal["result"]], frame)[0]

    moved = offered(frames[1])
    given = [
        [offered(frames[0]), hospital.square(label=CYST)],
        [replace(moved, points=tuple((x + 20, y) for x, y in moved.points))],
        [replace(offered(frames[2]), label=hospital.labels[CYST].pk)],
        [],
        [replace(offered(frames[4]), origin="drawn", proposal=None)],
        [hospital.square(label=POLYP)],
        [],
    ]
    for frame, shapes in zip(frames, given, strict=True):
        hospital.answer(frame, *shapes)
    hospital.answer(frames[0])

    rows = Reception.objects.order_by("pk")
    outcomes = ["accepted", "edited", "edited", "discarded", "discarded", "missed"]
    assert [row.outcome for row in rows] == outcomes
    # Two discs whose centres are half a radius apart share 68.5% of their area.
    assert [row.change for row in rows] == pytest.approx([0, 0.315, 1, 1, 0, 1], abs=0.02)

    rows.filter(outcome="edited").update(created_at=timezone.now() - timedelta(weeks=2))
    weeks = reception.weeks_of(model)
    assert [week.counts for week in weeks] == [[0, 2, 0, 0], [0, 0, 0, 0], [1, 0, 2, 1]]
    assert [week.change for week in weeks] == pytest.approx([0.66, None, 0.5], abs=0.02)
    page = hospital.browser(hospital.reviewer).get(hospital.url("model", model.pk)).text
    assert "Mean change (1 - Dice)" in page and "Accepted as is" in page
