"""Forest plots of a study's paired comparisons, like the paper's Figures 2 and 4."""

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from causynth.report.canvas import MUTED, embedded, short


@embedded
def forest_figure(comparisons: pd.DataFrame) -> Figure:
    """One engine and measure: a panel for each method, a band for each dataset, and a colour for each size."""
    methods, datasets, sizes = (
        list(comparisons[name].unique()) for name in ("method", "dataset", "train_size")
    )
    colours = matplotlib.colormaps["viridis"](np.linspace(0, 0.8, len(sizes)))
    figure = Figure((1.9 + 2.6 * len(methods), 1.3 + (0.2 + 0.1 * len(sizes)) * len(datasets)))
    panels = figure.subplots(1, len(methods), sharey=True, squeeze=False)[0]
    for row in comparisons.itertuples():
        axes, size = panels[methods.index(row.method)], sizes.index(row.train_size)
        y, colour = (
            datasets.index(row.dataset) + 0.8 * ((size + 0.5) / len(sizes) - 0.5),
            colours[size],
        )
        axes.plot([row.low, row.high], [y, y], color=colour, lw=1.2)
        axes.plot(
            row.gain, y, "o", color=colour, mfc=colour if row.significant else "white", ms=4.5
        )
    for axes, method in zip(panels, methods, strict=True):
        axes.axvline(0, color=MUTED, lw=0.8)
        axes.set_title(method)
        axes.locator_params("x", nbins=4)
        for band in range(0, len(datasets), 2):
            axes.axhspan(band - 0.5, band + 0.5, color="#f2f4f7", zorder=0)
    panels[0].set_yticks(range(len(datasets)), [short(name) for name in datasets])
    panels[0].set_ylim(len(datasets) - 0.5, -0.5)
    figure.supxlabel(
        f"Fall in {comparisons['measure'].iloc[0]} from sequential_original. Filled: p < 0.05 after Holm's correction.",
        size=9,
    )
    marks = [Line2D([], [], color=colour, marker="o", ms=4.5) for colour in colours]
    figure.legend(
        marks, [f"N = {size}" for size in sizes], loc="outside upper center", ncols=len(sizes)
    )
    return figure
