"""The look of all figures, and their embedding in a page.

A figure is no wider than a phone's screen, so its text is never shrunk. The page sets several side
by side where there is room. Sizes of figures are in inches, and those of text and lines in points.
"""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, NamedTuple, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

P = ParamSpec("P")

REAL_COLOUR = "#2b6a9b"
SYNTHETIC_COLOUR = "#d9792b"
MUTED_COLOUR = "#667085"
SHADE_COLOUR = "#f2f4f7"

PANEL_WIDTH = 3.1
"""Three fit across the page."""
WIDE_PANEL_WIDTH = 3.75
"""It fills a screen of 390 pixels."""
PANEL_HEIGHT = 1.7
CHARACTER_WIDTH = 0.072
"""Of a label, on average. Measuring each would double the time that a figure takes."""
TICKS_ROOM = 0.3
EDGE_ROOM = 0.08

SVG_URI_PREFIX = "data:image/svg+xml;base64,"

STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED_COLOUR,
    "legend.frameon": False,
    "svg.fonttype": "none",  # Text stays text, which the check of the page can read.
    "svg.hashsalt": "causynth",  # The same figure gives the same bytes.
    "text.parse_math": False,  # A column may be named "$ spent".
}


class Panel(NamedTuple):
    """An image, and the title that the page writes over it."""

    title: str
    image: str


def embedded(draw: Callable[P, Figure]) -> Callable[P, str]:
    """Make a drawing function return an image's `data:` URI. Text in it cannot run as a script."""

    @wraps(draw)
    def draw_as_uri(*args: P.args, **kwargs: P.kwargs) -> str:
        # The browser supplies the glyphs that matplotlib's font warns about.
        with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
            return _svg_uri(draw(*args, **kwargs))

    return draw_as_uri


def new_panel(
    left: float,
    bottom: float = TICKS_ROOM,
    height: float = PANEL_HEIGHT,
    width: float = PANEL_WIDTH,
    right: float = TICKS_ROOM,
) -> tuple[Figure, Axes]:
    """With so much room for labels beside and below a plot of that height."""
    total_height = bottom + height + EDGE_ROOM
    figure = Figure((width, total_height))
    box = left / width, bottom / total_height, 1 - (left + right) / width, height / total_height
    return figure, figure.add_axes(box)


def room_for(labels: Sequence[str]) -> float:
    """Beside an axis."""
    return 2 * EDGE_ROOM + CHARACTER_WIDTH * max(map(len, labels), default=0)


def _svg_uri(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    encoded = base64.b64encode(image.getvalue())
    return SVG_URI_PREFIX + encoded.decode()
