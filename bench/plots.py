# SPDX-License-Identifier: GPL-2.0-or-later
"""One plot for each suite. Cells differ in unit and scale, so each is scaled to its best."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .results import Cell, Results

# Text stays text, and the same figures give the same file.
matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "bench", "font.size": 9})


def draw(results: Results, folder: Path) -> None:
    for suite, cells in results.suites.items():
        _plot(cells).savefig(folder / f"{suite}.svg", metadata={"Date": None, "Creator": None})


def _plot(cells: Sequence[Cell]) -> Figure:
    names = list(dict.fromkeys(name for cell in cells for name in cell.contenders()))
    figure = Figure(figsize=(9, 1.2 + len(cells) * (0.1 + 0.07 * len(names))), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(names)
    for position, name in enumerate(names):
        bars = [
            (row - 0.4 + height * (position + 0.5), *_relative(cell, name))
            for row, cell in enumerate(cells)
            if cell.best(name)
        ]
        rows, medians, below, above = zip(*bars, strict=True)
        axes.barh(rows, medians, height, xerr=(below, above), label=name, error_kw={"lw": 0.6})
    axes.set_yticks(range(len(cells)), [cell.name for cell in cells])
    axes.set_ylim(len(cells) - 0.5, -0.5)
    axes.set_xlabel("relative to the best in the row (longer is better; lines span all samples)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=min(len(names), 6), frameon=False)
    return figure


def _relative(cell: Cell, name: str) -> tuple[float, float, float]:
    """The contender's median as a share of the best, and how far its samples reach either side."""

    def merit(value: float) -> float:
        return value if cell.higher_is_better else 1 / max(value, 1e-9)

    series = cell.best(name)
    assert series is not None
    top = max(merit(each.median) for each in cell.series)
    median = merit(series.median) / top
    shares = [merit(sample) / top for sample in series.samples]
    return median, median - min(shares), max(shares) - median
