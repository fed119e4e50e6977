import re

import pytest
from playwright.sync_api import expect

from endostudio.annotation.models import Draft
from tests.support.hospital import PASSWORD
from tests.support.pages import Editor, assert_accessible, sign_in
from tests.support.sign_in import code, connect, running_provider

TRIANGLE = [(40, 30), (150, 50), (90, 130)]


def press(page, name, role="button"):
    page.get_by_role(role, name=name).click()
    page.wait_for_load_state()


def look(page, heading):
    expect(page.get_by_role("heading", name=heading).first).to_be_visible()
    assert_accessible(page)


def confirm(page):
    look(page, "Confirm that it is you")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Confirm")


@pytest.mark.thorough
def test_an_admin_sets_up_two_steps_requires_them_and_reads_the_trail(hospital, page_of):
    hospital.api(hospital.engineer)
    page = page_of(hospital.admin, hospital.url("security"))
    press(page, "Set up your own first", "link")
    confirm(page)
    look(page, "Set up two-step sign-in")
    secret = page.inner_text("#key")
    page.get_by_label("Authenticator code").fill(code(secret))
    press(page, "Turn on")
    look(page, "Recovery codes")
    page.goto("/two-step/")
    look(page, "Two-step sign-in")
    page.goto(hospital.url("security"))
    press(page, "Require it of everyone")
    look(page, "Members")
    look(page_of(hospital.annotator), "Two-step sign-in is required")

    page.context.clear_cookies()
    page.goto(hospital.url("audit"))
    page.get_by_label("Email").fill(hospital.admin.user.email)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    look(page, "Two-step")
    page.get_by_label("Code").fill(code(secret, steps_ahead=1))
    press(page, "Sign in")
    look(page, "Audit trail")
    page.get_by_label("Kind").select_option("Account security")
    with page.expect_download() as download:
        press(page, "Download as CSV")
    lines = download.value.path().read_text().splitlines()
    assert len(lines) == 3 and "Required two-step sign-in of everyone" in lines[2]


@pytest.mark.thorough
def test_a_member_links_their_hospital_account_and_signs_in_with_it(hospital, live_server, page_of):
    def at_provider():
        page.locator("input[name=sub]").first.fill("anna")
        page.keyboard.press("Enter")
        page.wait_for_url(f"{live_server.url}/i/**")

    with running_provider() as issuer:
        connect(hospital, issuer, live_server.url)
        page = page_of(hospital.annotator)
        # The provider's page names a stylesheet on the internet.
        page.route(re.compile(r"^https://"), lambda route: route.abort())
        page.goto(hospital.url("hospital-account"))
        confirm(page)
        look(page, "Hospital account")
        press(page, "Link my hospital account")
        at_provider()
        page.locator("summary").first.click()
        press(page, "Sign out")
        look(page, "Sign in")
        press(page, "Use my North account")
        at_provider()
    page.goto("/password/")
    look(page, "This needs your password")


@pytest.mark.thorough
def test_input_keeps_the_editor_open_and_the_time_out_loses_no_drawing(hospital, page_of, settings):
    (frame,) = hospital.frames(1)
    editor = Editor(page_of(hospital.annotator, hospital.url("annotate", frame.pk)))
    page, cover = editor.page, editor.page.get_by_role("dialog", name="You are signed out")
    settings.IDLE_SECONDS = 15
    page.reload()
    for step in range(20):
        page.mouse.move(300 + step, 300)
        page.wait_for_timeout(1000)
    assert page.evaluate("fetch('/session/').then(answer => answer.ok)")

    # The drawing is still unsent when the time runs out.
    page.route("**/draft/", lambda route: route.fulfill(status=503))
    editor.polygon(TRIANGLE, "1")
    expect(cover).to_be_visible()
    page.unroute("**/draft/")
    editor.press("Escape", "Escape", "Control+z", "n")
    look(page, "You are signed out")
    assert not Draft.objects.exists()

    settings.IDLE_SECONDS = 1800
    sign_in(page.context.new_page(), hospital.annotator.user.email, PASSWORD)
    page.bring_to_front()
    expect(cover).to_be_hidden()
    editor.expect_state("Draft saved")
    editor.expect_outlines(hospital.labels[0].name)
    assert Draft.objects.get().author == hospital.annotator
