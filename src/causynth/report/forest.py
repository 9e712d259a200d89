"""Forest plots of a study's paired comparisons, like the paper's Figures 2 and 4."""

from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from causynth.records import Array
from causynth.report.canvas import MUTED_COLOUR, SHADE_COLOUR, embedded
from causynth.report.labels import shortened

MAX_NAME_LENGTH = 26
USED_COLOUR_RANGE = 0.8
"""The rest of the colour map is yellow, which is hard to see on white."""
USED_BAND_HEIGHT = 0.8
"""The share of a dataset's band that its estimates fill. The rest parts it from the next."""
MARKER_SIZE = 4.5
"""In points. A hollow marker must look hollow, yet not touch the next estimate in its band."""


@embedded
def forest_figure(comparisons: pd.DataFrame) -> Figure:
    """The comparisons of one engine on one measure.

    There is a panel for each method, a band for each dataset, and a colour for each training size.
    """
    methods = list(comparisons["method"].unique())
    datasets = list(comparisons["dataset"].unique())
    sizes = list(comparisons["train_size"].unique())
    colour_map = matplotlib.colormaps["viridis"]
    colours = colour_map(np.linspace(0, USED_COLOUR_RANGE, len(sizes)))

    figure = Figure(_inches(len(methods), len(datasets), len(sizes)), layout="constrained")
    (panels,) = figure.subplots(1, len(methods), sharey=True, squeeze=False)

    for comparison in comparisons.itertuples():
        axes = panels[methods.index(comparison.method)]
        band = datasets.index(comparison.dataset)
        place = sizes.index(comparison.train_size)
        height = band + _offset_in_band(place, len(sizes))
        _draw_gain(axes, comparison, height, colours[place])
    for axes, method in zip(panels, methods, strict=True):
        _frame_panel(axes, method, len(datasets))

    _label_bands(panels[0], datasets)
    measure = comparisons["measure"].iloc[0]
    _add_key(figure, measure, sizes, colours)
    return figure


def _inches(n_panels: int, n_bands: int, estimates_per_band: int) -> tuple[float, float]:
    """The figure's width and height. Each is a margin for the text, and room for what is drawn."""
    band_height = 0.2 + 0.1 * estimates_per_band
    width = 1.9 + 2.6 * n_panels
    height = 1.3 + band_height * n_bands
    return width, height


def _label_bands(axes: Axes, datasets: list[str]) -> None:
    """With the first dataset at the top."""
    labels = shortened(datasets, MAX_NAME_LENGTH)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def _offset_in_band(place: int, n_places: int) -> float:
    """From the band's middle, for one of several evenly spaced estimates."""
    share_of_band = (place + 0.5) / n_places
    return USED_BAND_HEIGHT * (share_of_band - 0.5)


def _draw_gain(axes: Axes, comparison: Any, height: float, colour: Array) -> None:
    """An interval, and a point that is filled if the gain is significant."""
    fill = colour if comparison.significant else "white"
    axes.plot([comparison.low, comparison.high], [height, height], color=colour, linewidth=1.2)
    axes.plot(
        comparison.gain, height, "o", color=colour, markerfacecolor=fill, markersize=MARKER_SIZE
    )


def _frame_panel(axes: Axes, method: str, n_bands: int) -> None:
    """The title, the line of no gain, and a shade on every other band."""
    axes.axvline(0, color=MUTED_COLOUR, linewidth=0.8)
    axes.set_title(method)
    axes.locator_params("x", nbins=4)
    for band in range(0, n_bands, 2):
        axes.axhspan(band - 0.5, band + 0.5, color=SHADE_COLOUR, zorder=0)


def _add_key(figure: Figure, measure: str, sizes: list[int], colours: Array) -> None:
    figure.supxlabel(
        f"Fall in {measure} from sequential_original. Filled: p < 0.05 after Holm's correction.",
        size=9,
    )
    marks = [Line2D([], [], color=colour, marker="o", markersize=MARKER_SIZE) for colour in colours]
    labels = [f"N = {size}" for size in sizes]
    figure.legend(marks, labels, loc="outside upper center", ncols=len(sizes))
