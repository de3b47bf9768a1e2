# SPDX-License-Identifier: GPL-2.0-or-later
"""Results as Markdown, which also reads well on a terminal."""

import math
import textwrap
from collections.abc import Iterable, Sequence

from .ratio import Ratio
from .results import OURS, PEER, PLAIN, Cell, Results, Series
from .suites import SUITES, browser, engine, headline, luks, protection, reencrypt, userspace

# A table gets a column of ratios for each of these pairs that it has.
RIVALS = [
    (OURS, PEER),
    *((browser.PAGE, peer) for peer in (browser.BARE, browser.WRITING)),
    *((browser.DISCARDING, peer) for peer in (browser.BARE, browser.BEST)),
    (userspace.TOOL, userspace.QEMU),
    (userspace.TOOL, userspace.NBDKIT),
    *((userspace.TOOL, peer) for peer in (reencrypt.SAFE, reencrypt.UNSAFE)),
    *((title, OURS) for title in protection.VOLUMES if title != OURS),
]
SAME_CIPHER = [(OURS, PEER), (luks.STOCK, PEER), *headline.PAIRS.values()]


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, *rows]
    widths = [max(len(line[column]) for line in lines) for column in range(len(head))]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def figure(series: Series | None) -> str:
    """The median, to three digits or so."""
    if series is None:
        return ""
    return f"{series.median:,.0f}" if series.median >= 99.95 else f"{series.median:#.3g}"


def ratio_text(ratio: Ratio | None, verdict: bool = True) -> str:
    """The ends are rounded outwards and the median down, so that rounding never flatters."""

    def down(value: float) -> str:
        return f"{math.floor(value * 100 + 1e-9) / 100:.2f}"

    if ratio is None:
        return ""
    text = down(ratio.median)
    if verdict and not ratio.is_win:
        text = f"**{text}**" if ratio.is_loss else f"~{text}"
    if math.isinf(ratio.high):
        return text
    return f"{text} ({down(ratio.low)}-{math.ceil(ratio.high * 100 - 1e-9) / 100:.2f})"


def cell_table(cells: Sequence[Cell], verdicts: bool = True) -> str:
    names = list(dict.fromkeys(name for cell in cells for name in cell.contenders()))
    pairs = [pair for pair in RIVALS if set(pair) <= set(names)]
    if engine.LIBRARY in names:
        pairs.append((engine.preferred(names), engine.LIBRARY))
    columns = {"": [cell.name for cell in cells], "unit": [cell.unit for cell in cells]}
    for name in names:
        columns[name] = [figure(cell.best(name)) for cell in cells]
    for ours, theirs in pairs:
        ratios = [ratio_text(cell.ratio(ours, theirs), verdicts) for cell in cells]
        if theirs == PEER:
            columns[f"against {PEER}'s best"] = ratios
            columns["against its defaults"] = [
                ratio_text(cell.ratio(ours, theirs, defaults=True), verdicts) for cell in cells
            ]
        else:
            columns[f"{ours} against {theirs}"] = ratios
    return table(list(columns), zip(*columns.values(), strict=True))


def headline_table(cells: Sequence[Cell]) -> str:
    """A row for each cipher and workload, where cell_table() would be ten columns wide."""
    rows = [
        [
            *(label, cell.name),
            *map(figure, (cell.best(ours), cell.best(peer), cell.default(peer), cell.best(PLAIN))),
            *(ratio_text(cell.ratio(ours, peer, defaults)) for defaults in (False, True)),
        ]
        for label, (ours, peer) in headline.PAIRS.items()
        for cell in cells
    ]
    speeds = (OURS, f"{PEER}'s best", "its defaults", PLAIN)
    return table(["", "MB/s", *speeds, f"against {PEER}'s best", "against its defaults"], rows)


def luks_table(cells: Sequence[Cell]) -> str:
    """Both ways to our module against dm-crypt, and against each other."""
    speeds = [luks.STOCK, luks.TABLE, f"{PEER}'s best", "its defaults"]
    ratios = [f"by cryptsetup against {PEER}'s best", "against its defaults"]
    ratios += [f"our table against {PEER}'s best", "by cryptsetup against our table"]
    rows = [
        [
            cell.name,
            *(figure(cell.best(name)) for name in (luks.STOCK, luks.TABLE, PEER)),
            figure(cell.default(PEER)),
            *(ratio_text(cell.ratio(luks.STOCK, PEER, defaults)) for defaults in (False, True)),
            ratio_text(cell.ratio(luks.TABLE, PEER)),
            ratio_text(cell.ratio(luks.STOCK, luks.TABLE)),
        ]
        for cell in cells
    ]
    return table(["MB/s", *speeds, *ratios], rows)


def ceiling_table(cells: Sequence[Cell]) -> str:
    """Each engine as a share of ECB on the same instructions."""
    cells = [cell for cell in cells if engine.with_ceiling(cell)]
    if not cells:
        return ""
    names = engine.with_ceiling(cells[0])
    rows = [
        [cell.name, *(ratio_text(cell.ratio(n, engine.CEILING + n), verdict=False) for n in names)]
        for cell in cells
    ]
    return table(["share of ECB's speed", *names], rows)


def tally(results: Results) -> str:
    """Count the verdicts against dm-crypt, so that no loss hides in a table."""
    ratios = [
        ratio
        for suite, cells in results.suites.items()
        if SUITES[suite].ranks
        for cell in cells
        for pair in SAME_CIPHER
        if (ratio := cell.ratio(*pair))
    ]
    if not ratios:
        return ""
    wins, losses = sum(each.is_win for each in ratios), sum(each.is_loss for each in ratios)
    return textwrap.fill(
        f"Of the {len(ratios)} comparisons below with dm-crypt's best settings and the same "
        f"cipher, we win {wins}, lose {losses} (in bold), and leave "
        f"{len(ratios) - wins - losses} undecided (marked ~).",
        100,
    )


def markdown(results: Results, plots: str | None = None) -> str:
    """The whole report. `plots` is the folder of the plots, as links should name it."""
    parts = ["\n".join(f"- {name}: {value}" for name, value in results.facts.items())]
    parts.append(tally(results))
    for suite, cells in results.suites.items():
        parts += [f"### {suite}", textwrap.fill(SUITES[suite].about, 100)]
        if headline.PAIRS["CBC"][0] in cells[0].contenders():
            parts.append(headline_table(cells))
        elif luks.STOCK in cells[0].contenders():
            parts.append(luks_table(cells))
        else:
            parts += [cell_table(cells, SUITES[suite].ranks), ceiling_table(cells)]
        if plots is not None:
            parts.append(f"![The {suite} table as a plot]({plots}/{suite}.svg)")
    return "\n\n".join(filter(None, parts)) + "\n"
