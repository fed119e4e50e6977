"""Plots as inline SVG, in the pages' colours."""

import io
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ACCENT, WARN, QUIET, LINE = "#5fd4c4", "#f2c464", "#9fb0bb", "#2b3943"

_STYLE: Any = {
    "axes.edgecolor": LINE,
    "axes.labelcolor": QUIET,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.color": QUIET,
    "text.parse_math": False,
    "xtick.color": QUIET,
    "ytick.color": QUIET,
}
# matplotlib's style is global, and the server has threads.
_drawing = threading.Lock()


def plot(description: str, draw: Callable[["Axes"], None]) -> SafeString:
    # Imported here: it takes half a second, and most processes never plot.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    svg = io.StringIO()
    with _drawing, rc_context(_STYLE):
        figure = Figure(figsize=(4.6, 2.7), layout="constrained")
        draw(figure.add_subplot())
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(svg, format="svg", transparent=True, metadata=no_metadata)
    # matplotlib escapes the text that it writes.
    element = mark_safe(svg.getvalue()[svg.getvalue().index("<svg") :])
    return format_html(
        '<div class="plot" role="img" aria-label="{}">{}</div>', description, element
    )
