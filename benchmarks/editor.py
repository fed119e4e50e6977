"""How long an expert waits: 1280x1024 frames, a project of 50,000, a real server and Chromium.

Half of the frames are answered already, so the queue has real work to skip. Assist is timed when
ENDOSTUDIO_SAM_DIR names a prepared model.
"""

import json
import os
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))

from endostudio.cli.site import start_django
from tests.support.pages import Editor, sign_in
from tests.support.site import Site, launch_chromium, wait_until

FRAMES, SIZE = 50_000, (1280, 1024)
OPENINGS, SUBMITS, BOXES = 7, 30, 9
OUTLINE = [(400, 300), (800, 350), (850, 600), (450, 700)]

# In the page, so that the driver's own delays stay out. A frame counts once it has been painted.
STOPWATCH = """
const painted = () => requestAnimationFrame(() => setTimeout(() => {
  window.elapsed = performance.now() - (window.began ?? 0);
}));
for (const type of ["keydown", "pointerup"]) {
  addEventListener(type, (event) => { window.began = event.timeStamp; window.elapsed = 0; }, true);
}
new MutationObserver((changes) => {
  const shown = ({ target, attributeName }) =>
    attributeName ? target.dataset.drawable : target.matches?.("#regions:has(button .hint)");
  if (changes.some(shown)) painted();
}).observe(document, { subtree: true, childList: true, attributeFilter: ["data-drawable"] });
"""


def elapsed(page: Page) -> float:
    return wait_until(lambda: page.evaluate("window.elapsed"), 120)


def time_openings(page: Page, url: str, coming_from: str) -> list[float]:
    times = []
    for _ in range(OPENINGS + 1):
        page.goto(coming_from)
        page.goto(url)
        times.append(elapsed(page))
    return times


def time_submits(editor: Editor) -> list[float]:
    times = []
    for _ in range(SUBMITS):
        editor.polygon(OUTLINE, "1")
        editor.press("Enter")
        times.append(elapsed(editor.page))
    return times


def time_boxes(editor: Editor) -> list[float]:
    """The first box waits for the encoder, and is not counted."""
    editor.press("a")
    times = []
    for step in range(BOXES + 1):
        editor.drag((560 + step, 440), (760, 660 + step))
        times.append(elapsed(editor.page))
        editor.page.get_by_role("button", name="Delete").last.click()
    return times[1:]


def time_page(page: Page, url: str) -> float:
    times = []
    for _ in range(5):
        began = time.perf_counter()
        assert page.request.get(url).ok
        times.append(1000 * (time.perf_counter() - began))
    return median(times)


def measure(folder: Path, with_assist: bool, email: str, password: str) -> dict[str, float]:
    settings = {} if with_assist else {"SAM_DIR": folder / "no-model"}
    with Site(folder, **settings) as site, sync_playwright() as playwright:
        window = {"width": 1440, "height": 900}
        page = launch_chromium(playwright).new_page(base_url=site.url, viewport=window)
        page.add_init_script(STOPWATCH)
        sign_in(page, email, password)
        root = page.url
        if with_assist:
            page.get_by_role("button", name="Continue annotating").click()
            editor = Editor(page)
            submits = time_submits(editor)
            return {
                "next_frame_while_encoding_ms_p50": median(submits),
                "assist_ms_p50": median(time_boxes(editor)),
            }
        lists = {"patients": "", "grid": "patients/1/", "dashboard": "dashboard/"}
        pages = {
            f"{name}_ms": time_page(page, f"{root}projects/1/{at}") for name, at in lists.items()
        }
        editor_url = f"{root}frames/{FRAMES // 2 + 1}/annotate/"
        # A blank page costs the browser's process, and its compiled scripts with it.
        cold, *new_tab = time_openings(page, editor_url, "about:blank")
        _, *warm = time_openings(page, editor_url, root)
        submits = sorted(time_submits(Editor(page)))
        return {
            "open_ms": median(warm),
            "open_new_tab_ms": median(new_tab),
            "open_cold_ms": cold,
            "next_frame_ms_p50": median(submits),
            "next_frame_ms_p95": submits[int(0.95 * SUBMITS)],
            **pages,
        }


def main() -> None:
    has_model = bool(os.environ.get("ENDOSTUDIO_SAM_DIR"))
    with TemporaryDirectory() as scratch:
        start_django(Path(scratch, "data"))
        from large_project import create_large_project

        account = create_large_project(FRAMES, SIZE)
        figures = measure(Path(scratch), False, *account)
        if has_model:
            figures |= measure(Path(scratch), True, *account)
        else:
            print("Assist was not timed: set ENDOSTUDIO_SAM_DIR.")
    rounded = {name: round(value) for name, value in figures.items()}
    print(json.dumps({"assist_ms_p50": None, **rounded, "load": round(os.getloadavg()[0], 1)}))


if __name__ == "__main__":
    main()
