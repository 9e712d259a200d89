"""The look of all figures, and their embedding in a page."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import matplotlib
from matplotlib.figure import Figure

from causynth.text import printable

P = ParamSpec("P")

REAL, SYNTHETIC, MUTED = "#2b6a9b", "#d9792b", "#667085"
WIDTH = 10.0

STYLE = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "svg.fonttype": "none",
    "svg.hashsalt": "causynth",
    "text.parse_math": False,  # A column may be named "$ spent".
    "axes.formatter.use_mathtext": False,
}


def embedded(draw: Callable[P, Figure | None]) -> Callable[P, str | None]:
    """Make a drawing function return an image's `data:` URI. Text inside an image cannot run as a script."""

    @wraps(draw)
    def as_uri(*args: P.args, **kwargs: P.kwargs) -> str | None:
        # The browser supplies the glyphs that matplotlib's font warns about.
        with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
            if (figure := draw(*args, **kwargs)) is None:
                return None
            image = io.BytesIO()
            figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()

    return as_uri


def short(name: object, most: int = 26) -> str:
    text = printable(" ".join(str(name).split()))
    return text if len(text) <= most else f"{text[: most - 1]}…"
