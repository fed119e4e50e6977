import numpy as np
from playwright.sync_api import expect

from endostudio.annotation.models import FrameState
from endostudio.annotation.services.states import agreed_shapes
from tests.support.pages import Editor, assert_accessible

TRIANGLE = [(100, 90), (180, 100), (120, 150)]


def test_a_reviewer_accepts_corrects_returns_and_excludes_by_keyboard(hospital, page_of):
    frames = hospital.frames(4)
    for frame in frames:
        hospital.answer(frame, hospital.square(20))
        hospital.answer(frame, hospital.square(40), by=hospital.admin)
    page = page_of(hospital.reviewer)

    def expect_review_of(frame):
        page.wait_for_url(f"**{hospital.url('review', frame.pk)}")

    page.goto(hospital.url("reviews", hospital.project.pk))
    page.get_by_role("link", name="Start reviewing").click()
    expect_review_of(frames[0])
    expect(page.locator(".dice tbody")).to_contain_text("0.50")
    expect(page.locator(".rater path")).to_have_count(2)
    assert_accessible(page)
    for key in ("ArrowDown", "a"):
        page.keyboard.press(key)

    expect_review_of(frames[1])
    for key in ("ArrowUp", "c"):
        page.keyboard.press(key)
    editor = Editor(page)
    editor.polygon(TRIANGLE)
    editor.press("Enter")

    expect_review_of(frames[2])
    page.keyboard.press("r")
    page.keyboard.type("Include the anterior margin")
    page.get_by_role("button", name="Return").click()

    expect_review_of(frames[3])
    page.keyboard.press("x")
    expect(page.get_by_text("No frame is left to review")).to_be_visible()

    states = list(FrameState.objects.all())
    assert [state.status for state in states] == ["agreed", "agreed", "returned", "excluded"]
    assert agreed_shapes(states[0]) == [hospital.square(20)]
    kept, added = agreed_shapes(states[1])
    assert kept == hospital.square(40) and np.allclose(added.points, TRIANGLE, atol=0.5)

    rater = page_of(hospital.annotator)
    rater.get_by_role("button", name="Continue annotating").click()
    expect(rater.locator("#notice")).to_contain_text("Include the anterior margin")
