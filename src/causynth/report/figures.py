"""Figures that set the synthetic table beside the real one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from causynth.analyses.effects import Effect
from causynth.arrays import frequent_levels, indicators
from causynth.checks.fidelity.learners import importances
from causynth.records import Array
from causynth.report.aggregates import Bins, Counter
from causynth.report.canvas import MUTED, REAL, SYNTHETIC, WIDTH, embedded, short

MAX_LABELLED = 40


@embedded
def effects_figure(effects: Sequence[Effect]) -> Figure | None:
    if not effects:
        return None
    figure = Figure((WIDTH, 1.0 + 0.45 * len(effects)))
    axes = figure.subplots()
    for name, colour, shift in (("real", REAL, -0.15), ("synthetic", SYNTHETIC, 0.15)):
        shown = [
            (i + shift, each) for i, effect in enumerate(effects) if (each := getattr(effect, name))
        ]
        axes.hlines(
            [y for y, _ in shown],
            [e.low for _, e in shown],
            [e.high for _, e in shown],
            colour,
            lw=2,
        )
        axes.plot(
            [each.value for _, each in shown], [y for y, _ in shown], "o", color=colour, label=name
        )
    axes.axvline(0, color=MUTED, lw=0.8, ls=":")
    labels = [
        short(e.contrast, 60) + (f"\n{short(e.subgroup, 50)}" if e.subgroup else "")
        for e in effects
    ]
    axes.set_yticks(range(len(effects)), labels)
    axes.set_ylim(len(effects) - 0.5, -0.5)
    figure.legend(loc="outside upper right", ncols=2)
    return figure


@embedded
def distributions_figure(counter: Counter, columns: Sequence[int]) -> Figure | None:
    if not columns:
        return None
    tables, rows = counter.comparison, -(-len(columns) // 4)
    figure = Figure((WIDTH, 0.3 + 1.9 * rows))
    for place, j in enumerate(columns):
        axes, column = figure.add_subplot(rows, 4, place + 1), tables.space.columns[j]
        most = int(np.clip(len(tables.real_rows) ** 0.5 / 1.5, 4, 16)) if column.span else 8
        bins = Bins.of(tables.synthetic_rows[:, j], column, most)
        real, synthetic = counter.shares(
            [tables.real_rows[:, j]], [tables.synthetic_rows[:, j]], [bins]
        )
        at = np.arange(len(bins))
        if column.span:
            axes.bar(at, real, 0.95, color=REAL, alpha=0.55, label="real")
            axes.stairs(
                synthetic, np.r_[at, len(at)] - 0.5, color=SYNTHETIC, lw=1.6, label="synthetic"
            )
            _label(axes.xaxis, bins)
            axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        else:
            axes.barh(at - 0.2, real, 0.4, color=REAL, label="real")
            axes.barh(at + 0.2, synthetic, 0.4, color=SYNTHETIC, label="synthetic")
            _label(axes.yaxis, bins)
            axes.invert_yaxis()
            axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.set_title(short(column.name))
        axes.tick_params(labelsize=7.5)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


@embedded
def pairs_figure(counter: Counter, pairs: Sequence[tuple[int, int]]) -> Figure | None:
    if not pairs:
        return None
    tables, rows = counter.comparison, -(-len(pairs) // 2)
    figure = Figure((WIDTH, 2.4 * rows))
    for place, pair in enumerate(pairs):
        columns = [tables.space.columns[j] for j in pair]
        real, synthetic = (
            [table[:, j] for j in pair] for table in (tables.real_rows, tables.synthetic_rows)
        )
        bins = [
            Bins.of(values, column, _grid_size(counter))
            for values, column in zip(synthetic, columns, strict=True)
        ]
        panels = [figure.add_subplot(rows, 4, 2 * place + side) for side in (1, 2)]
        _heat_pair(
            panels,
            counter.shown_alike(real, synthetic, bins),
            bins,
            [short(column.name, 22) for column in columns],
        )
    return figure


@embedded
def components_figure(counter: Counter) -> Figure | None:
    """The first two principal components. They are fitted on the synthetic rows."""
    tables = counter.comparison
    if len(tables.space.columns) < 2 or len(tables.synthetic_rows) < 3:
        return None
    both, n = np.vstack([tables.real_rows, tables.synthetic_rows]), len(tables.real_rows)
    parts = []
    for values, is_category in zip(both.T, tables.space.categorical, strict=True):
        part = (
            indicators(values, frequent_levels(values[n:], 4)) if is_category else values[:, None]
        )
        synthetic = pd.DataFrame(part[n:])
        scale = 1.0 if is_category else synthetic.std().iloc[0] or 1.0
        parts.append(np.nan_to_num((part - synthetic.mean().to_numpy()) / scale).astype(np.float32))
    x = np.hstack(parts)
    scores = (x @ np.linalg.eigh(x[n:].T @ x[n:])[1][:, :-3:-1]).T.astype(float)
    bins = [Bins.of(values[n:], None, _grid_size(counter) + 2) for values in scores]
    figure = Figure((WIDTH * 0.7, 3.2))
    shares = counter.shown_alike(list(scores[:, :n]), list(scores[:, n:]), bins)
    _heat_pair(list(figure.subplots(1, 2)), shares, bins, ["first component", "second component"])
    return figure


@embedded
def correlations_figure(real: Array, synthetic: Array, names: Sequence[object]) -> Figure | None:
    if len(names) < 2:
        return None
    figure = Figure((WIDTH, 4.1))
    panels = figure.subplots(1, 3, sharey=True)
    for axes, title, matrix in zip(
        panels,
        ("real", "synthetic", "difference"),
        (real, synthetic, synthetic - real),
        strict=True,
    ):
        image = axes.imshow(matrix.round(2), cmap="RdBu_r", vmin=-1, vmax=1, interpolation="none")
        axes.set_title(title)
        if len(names) <= MAX_LABELLED:
            size = min(8, 190 / len(names))
            axes.set_xticks(
                range(len(names)), [short(name, 16) for name in names], rotation=90, fontsize=size
            )
            axes.set_yticks(range(len(names)), [short(name, 16) for name in names], fontsize=size)
        else:
            axes.set_xlabel("column number")
    figure.colorbar(image, ax=panels, shrink=0.6)
    return figure


@embedded
def importance_figure(counter: Counter, target: int) -> Figure | None:
    tables = counter.comparison
    if len(tables.space.columns) < 2:
        return None
    categorical = tables.space.categorical
    level = frequent_levels(tables.synthetic_rows[:, target], 1)[0] if categorical[target] else None
    real, synthetic = (
        importances(rows[:20_000], categorical, target, level)
        for rows in (tables.real_rows, tables.synthetic_rows)
    )
    top = [j for j in np.argsort(-np.maximum(real, synthetic)) if j != target][:12]
    figure = Figure((WIDTH * 0.7, 0.9 + 0.28 * len(top)))
    axes, at = figure.subplots(), np.arange(len(top))
    axes.barh(at - 0.2, real[top].round(2), 0.4, color=REAL, label="real")
    axes.barh(at + 0.2, synthetic[top].round(2), 0.4, color=SYNTHETIC, label="synthetic")
    axes.set_yticks(at, [short(tables.space.names[j]) for j in top])
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.set_xlabel(f"share of the gain in predicting {short(tables.space.names[target])}")
    axes.legend(loc="lower right")
    return figure


def _grid_size(counter: Counter) -> int:
    return int(np.clip((len(counter.comparison.real_rows) / 12) ** 0.5, 3, 10))


def _heat_pair(
    panels: Sequence[Axes], shares: tuple[Array, Array], bins: list[Bins], names: list[str]
) -> None:
    most = np.nanmax(np.append(shares, 1e-12))
    for axes, title, colours, share in zip(
        panels, ("real", "synthetic"), ("Blues", "Oranges"), shares, strict=True
    ):
        axes.imshow(
            share.T,
            cmap=colours,
            vmin=-0.15 * most,
            vmax=most,
            origin="lower",
            aspect="auto",
            interpolation="none",
        )
        _label(axes.xaxis, bins[0], turned=True)
        _label(axes.yaxis, bins[1])
        axes.set(title=title, xlabel=names[0])
        axes.tick_params(labelsize=7.5, labelleft=title == "real")
    panels[0].set_ylabel(names[1])


def _label(axis: Axis, bins: Bins, turned: bool = False) -> None:
    if bins.edges is None:
        labels = [short(label, 14) for label in bins.labels]
        axis.set_ticks(
            range(len(bins)), labels, rotation=90 * (turned and len("".join(labels)) > 24)
        )
    else:
        every = -(-len(bins.labels) // (3 if max(map(len, bins.labels)) > 6 else 5))
        axis.set_ticks(np.arange(len(bins.labels))[::every] - 0.5, bins.labels[::every])
