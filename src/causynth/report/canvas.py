"""The look of all figures, and their embedding in a page.

Sizes of figures are in inches, and those of text and lines in points.
"""

import base64
import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from matplotlib.figure import Figure

from causynth.text import printable

P = ParamSpec("P")

REAL_COLOUR = "#2b6a9b"
SYNTHETIC_COLOUR = "#d9792b"
MUTED_COLOUR = "#667085"
SHADE_COLOUR = "#f2f4f7"

FULL_WIDTH = 10.0
NARROW_WIDTH = 7.0
SMALL_FONT = 7.5
"""For the ticks of panels that stand four abreast."""
MAX_NAME_LENGTH = 26
"""A longer name would overrun the title of such a panel."""

SVG_URI_PREFIX = "data:image/svg+xml;base64,"

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED_COLOUR,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "svg.fonttype": "none",  # Text stays text, which the check of the page can read.
    "svg.hashsalt": "causynth",  # The same figure gives the same bytes.
    "text.parse_math": False,  # A column may be named "$ spent".
    "axes.formatter.use_mathtext": False,
}


def embedded(draw: Callable[P, Figure | None]) -> Callable[P, str | None]:
    """Make a drawing function return an image's `data:` URI, or None if it draws nothing.

    Text inside an image cannot run as a script.
    """

    @wraps(draw)
    def draw_as_uri(*args: P.args, **kwargs: P.kwargs) -> str | None:
        # The browser supplies the glyphs that matplotlib's font warns about.
        with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
            figure = draw(*args, **kwargs)
            return None if figure is None else _svg_uri(figure)

    return draw_as_uri


def short(name: object, max_length: int = MAX_NAME_LENGTH) -> str:
    """A name as a label: printable, on one line, and cut short with an ellipsis."""
    words = str(name).split()
    text = printable(" ".join(words))
    if len(text) <= max_length:
        return text
    return f"{text[: max_length - 1]}…"


def _svg_uri(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    encoded = base64.b64encode(image.getvalue())
    return SVG_URI_PREFIX + encoded.decode()
