from playwright.sync_api import expect


def test_a_page_that_is_left_with_no_network_is_covered_too(hospital, page_of):
    page = page_of(hospital.annotator)
    cover = page.get_by_role("dialog", name="You are signed out")
    page.clock.install()
    page.reload()
    page.context.set_offline(True)
    page.clock.fast_forward("20:00")
    page.mouse.move(300, 300)
    with page.expect_event("requestfailed"):
        page.clock.fast_forward("20:00")
    expect(cover).to_be_hidden()
    page.clock.fast_forward("11:00")
    expect(cover).to_be_visible()
