# SPDX-License-Identifier: GPL-2.0-or-later
"""Results as Markdown, which also reads well on a terminal."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .errors import BenchError
from .results import ENGINE_FACT, OURS, PEER, PLAIN, Cell, Results, Series
from .suites import SUITES, engine, goals, protection, userspace

BEGIN = "<!-- Written by scripts/bench --publish, from here to the end mark. -->"
END = "<!-- End mark. -->"

# A table gets a column of ratios for each of these pairs that it has.
RIVALS = [
    (OURS, PEER),
    (userspace.TOOL, userspace.QEMU),
    (userspace.TOOL, userspace.NBDKIT),
    (protection.TIMEOUTS, OURS),
]
SAME_CIPHER = [(OURS, PEER), (goals.OUR_CBC, goals.PEER_CBC), (goals.OUR_XTS, goals.PEER_XTS)]


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, *rows]
    widths = [max(len(line[column]) for line in lines) for column in range(len(head))]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def figure(series: Series | None) -> str:
    """The median to three digits or so, and the spread if there is any to give."""
    if series is None:
        return ""
    median = f"{series.median:,.0f}" if series.median >= 99.95 else f"{series.median:#.3g}"
    return median + (f" ±{series.spread:.0%}" if len(series.samples) > 1 else "")


def ratio_text(ratio: float | None, target: float = 1) -> str:
    """Bold if it falls short of the target. Rounded down, so a miss never looks like a hit."""
    if ratio is None:
        return ""
    text = f"{math.floor(ratio * 100 + 1e-9) / 100:.2f}"
    return f"**{text}**" if ratio < target else text


def cell_table(cells: Sequence[Cell]) -> str:
    names = list(dict.fromkeys(name for cell in cells for name in cell.contenders()))
    pairs = [pair for pair in RIVALS if set(pair) <= set(names)]
    if engine.LIBRARY in names:
        pairs.append((engine.preferred(names), engine.LIBRARY))
    head = ["", "unit", *names, *(f"{ours} against {theirs}" for ours, theirs in pairs)]
    rows = [
        [
            cell.name,
            cell.unit,
            *(figure(cell.best(name)) for name in names),
            *(ratio_text(cell.ratio(*pair)) for pair in pairs),
        ]
        for cell in cells
    ]
    return table(head, rows)


def headline_table(cells: Sequence[Cell]) -> str:
    rows = []
    for pair, targets in goals.TARGETS.items():
        row = list(pair)
        for cell in cells:
            target = dict(zip(goals.CELLS, targets, strict=True))[cell.name]
            goal = f" ({target})" if target else ""
            row.append(ratio_text(cell.ratio(*pair), target or 1) + goal)
        rows.append(row)
    return table(["ours", "against", *(cell.name for cell in cells)], rows)


def other_goals(results: Results) -> Iterator[tuple[str, float | None, float]]:
    """Each goal that this run has figures for: what is compared, the ratio, and its target."""
    for suite, cells in results.suites.items():
        for cell in cells:
            if suite == "postmark" or cell.name == "compile":
                yield f"{suite}: {cell.name}, against {PLAIN}", cell.ratio(OURS, PLAIN), 0.95
            if suite == "userspace":
                ratio = cell.ratio(userspace.TOOL, userspace.COPY)
                yield f"{cell.name}, against a plain copy", ratio, 0.91
            for ceiling in cell.contenders():
                if ceiling.startswith(engine.CEILING):
                    name = ceiling.removeprefix(engine.CEILING)
                    target = 0.8 if "encrypt" in cell.name else 0.9
                    yield f"{name}: {cell.name}, against ECB", cell.ratio(name, ceiling), target


def losses(results: Results) -> str:
    """Count the cells that dm-crypt won with the same cipher, so that none hides in a table."""
    ratios = [
        ratio
        for suite, cells in results.suites.items()
        if SUITES[suite].ranks
        for cell in cells
        for pair in SAME_CIPHER
        if (ratio := cell.ratio(*pair)) is not None
    ]
    if not ratios:
        return ""
    lost = sum(ratio < 1 for ratio in ratios)
    return (
        f"With the same cipher, dm-crypt is ahead in {lost} of the {len(ratios)} comparisons "
        f"below. The lowest ratio is {ratio_text(min(ratios), 0)}."
    )


def markdown(results: Results, plots: str | None = None) -> str:
    """The whole report. `plots` is the folder of the plots, as links should name it."""
    parts = ["\n".join(f"- {name}: {value}" for name, value in results.facts.items())]
    if cells := results.suites.get("goals"):
        parts += ["### Ratios, with their goals in brackets", headline_table(cells)]
        if not results.facts.get(ENGINE_FACT, "").startswith("vaes"):
            parts.append("These goals are set for a CPU with VAES, which this run did not have.")
    rows = [
        [what, ratio_text(ratio, target), f"{target:.2f}"]
        for what, ratio, target in other_goals(results)
        if ratio is not None
    ]
    if rows:
        parts.append(table(["other goals", "ratio", "goal"], rows))
    parts.append(losses(results))
    for suite, cells in results.suites.items():
        parts += [f"### {suite}", textwrap.fill(SUITES[suite].about, 100), cell_table(cells)]
        if plots is not None:
            parts.append(f"![The {suite} table as a plot]({plots}/{suite}.svg)")
    return "\n\n".join(filter(None, parts)) + "\n"


def replace_figures(page: Path, report: str) -> None:
    before, begin, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not (begin and end):
        raise BenchError(f"{page}: the marks around the figures are gone; restore them")
    page.write_text(f"{before}{BEGIN}\n\n{report}\n{END}{after}")
