# SPDX-License-Identifier: GPL-2.0-or-later
"""From samples to tables: the report must not flatter us."""

import math
import random

import pytest

from bench import fio, page, plots, report
from bench.errors import BenchError
from bench.ratio import Ratio
from bench.results import OURS, PEER, Cell, Results, Series
from bench.suites import headline, luks


def cell(ours, *peers, name="work", higher_is_better=True):
    """The first of the `peers` has dm-crypt's defaults."""
    series = [Series(OURS, "", ours), *(Series(PEER, "x" * i, p) for i, p in enumerate(peers))]
    return Cell(name, "MB/s", series, higher_is_better)


def rows(table):
    return [[entry.strip() for entry in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


def test_dm_crypt_gets_its_better_median():
    speeds = [100] * 3, [10, 20, 900], [50, 50, 50]
    assert cell(*speeds).ratio(OURS, PEER).median == 2
    assert cell(*speeds).ratio(OURS, PEER, defaults=True).median == 5
    assert cell(*speeds, higher_is_better=False).ratio(OURS, PEER).median == pytest.approx(0.2)


def test_a_win_is_one_against_every_setting():
    """Drift gives the weaker setting the better median."""
    ours, strong, weak = (
        [9, 9, 9, 20, 20, 20, 10],
        [9, 9, 9, 20, 20, 20, 9],
        [8] * 3 + [19] * 3 + [9.5],
    )
    assert cell(ours, weak).ratio(OURS, PEER).is_win
    assert not cell(ours, weak, strong).ratio(OURS, PEER).is_win


def test_a_stall_is_not_dropped():
    assert cell([0] * 6, [5] * 6).ratio(OURS, PEER).is_loss


def test_paired_turns_show_a_small_lead_through_large_drift():
    machine = [100, 300, 150, 220, 90, 400]
    assert cell([speed * 1.02 for speed in machine], machine).ratio(OURS, PEER).is_win


@pytest.mark.parametrize(
    ("count", "ends"), [(5, (0, math.inf)), (6, (1, 6)), (9, (2, 8)), (12, (3, 10)), (25, (8, 18))]
)
def test_the_interval_is_the_sign_tests(count, ends):
    ratio = Ratio.of(range(count, 0, -1))
    assert (ratio.low, ratio.high) == ends


def test_noise_alone_gets_a_verdict_less_than_once_in_twenty():
    rng = random.Random(1)
    ratios = [Ratio.of([rng.lognormvariate(0, 0.2) for _ in range(15)]) for _ in range(4000)]
    assert 0.02 < sum(each.is_win or each.is_loss for each in ratios) / len(ratios) < 0.05


def test_only_the_interval_gives_a_verdict():
    cells = [
        cell([900, 1000, 1000, 1000, 1000, 1301], [250] * 6, [500] * 6),
        cell([999] * 6, [1000] * 6),
        cell([2, 2, 2, 2, 2, 0.9], [1] * 6),
        cell([9] * 5, [1] * 5),
    ]
    table = rows(report.cell_table(cells))
    assert table[0] == ["work", "MB/s", "1,000", "500", "2.00 (1.80-2.61)", "4.00 (3.60-5.21)"]
    assert [row[4] for row in table[1:]] == ["**0.99** (0.99-1.00)", "~2.00 (0.90-2.00)", "~9.00"]
    tally = " ".join(report.tally(Results(suites={"workloads": cells})).split())
    assert "Of the 4 comparisons" in tally
    assert "we win 1, lose 1 (in bold), and leave 2 undecided" in tally


def test_the_headline_compares_like_with_like():
    series = []
    for speed, (ours, peer) in enumerate(headline.PAIRS.values(), 1):
        series += [Series(ours, "", [12]), Series(peer, "", [speed]), Series(peer, "x", [2])]
    table = rows(report.headline_table([Cell("4 KiB read", "MB/s", series)]))
    assert [(row[0], *row[-2:]) for row in table] == [
        ("CBC", "~6.00", "~12.00"),
        ("XTS", "~6.00", "~6.00"),
        ("XTS 4K", "~4.00", "~4.00"),
    ]


def test_luks_sets_both_ways_to_our_module_against_dm_crypt_and_each_other():
    series = [Series(luks.STOCK, "", [12]), Series(luks.TABLE, "", [24])]
    series += [Series(PEER, "", [2]), Series(PEER, luks.INLINE, [3])]
    text = report.markdown(Results({}, {"luks": [Cell("CBC", "MB/s", series)]}))
    speeds, ratios = ["12.0", "24.0", "3.00", "2.00"], ["~4.00", "~6.00", "~8.00", "~0.50"]
    assert rows(text[text.index("| MB/s") :]) == [["CBC", *speeds, *ratios]]


def test_an_engine_is_set_against_its_own_ceiling():
    speeds = {"aesni": 6, "ecb aesni": 8, "vaes-avx2": 8, "ecb vaes-avx2": 16}
    engine = Cell("cbc", "GB/s", [Series(name, "", [speed]) for name, speed in speeds.items()])
    assert rows(report.ceiling_table([engine, cell([1], [1])])) == [["cbc", "0.75", "0.50"]]


def test_the_order_of_turns_reverses_and_rotates():
    assert list(fio.turns(4, 3)) == [0, 1, 2, 2, 1, 0, 1, 2, 0, 0, 2, 1]


def test_results_survive_json_and_plot(tmp_path):
    results = Results({"CPU": "any"}, {"workloads": [cell([1, 2], [3], higher_is_better=False)]})
    results.save(tmp_path / "results.json")
    assert Results.load(tmp_path / "results.json") == results
    plots.draw(results, tmp_path)
    assert f">{PEER}<" in (tmp_path / "workloads.svg").read_text()


def saved(folder, suite):
    path = folder / f"{suite}.json"
    Results({"Kernel": f"of {suite}"}, {suite: [cell([1], [1])]}).save(path)
    return path


def test_publishing_replaces_the_figures_and_nothing_else(tmp_path):
    manual = tmp_path / "page.md"
    manual.write_text(f"above\n{page.BEGIN}\nstale\n{page.END}\nbelow\n")
    page.publish(manual, [saved(tmp_path, "backing")])
    page.publish(manual, [saved(tmp_path, "workloads"), saved(tmp_path, "postmark")])
    text = manual.read_text()
    assert text.startswith(f"above\n{page.BEGIN}\n") and text.endswith(f"\n{page.END}\nbelow\n")
    assert "stale" not in text and "backing" not in text
    assert text.index("of workloads") < text.index("### workloads") < text.index("of postmark")
    files = sorted(path.name for path in (tmp_path / "page").iterdir())
    assert files == ["postmark.svg", "run-1.json", "run-2.json", "workloads.svg"]


@pytest.mark.parametrize(
    ("text", "suites", "complaint"),
    [
        ("no marks", ["backing"], "marks"),
        (page.BEGIN + page.END, ["goals"], "no suite 'goals'"),
        (page.BEGIN + page.END, ["backing", "backing"], "earlier file"),
    ],
)
def test_a_refused_publication_changes_nothing(tmp_path, text, suites, complaint):
    manual = tmp_path / "page.md"
    manual.write_text(text)
    with pytest.raises(BenchError, match=complaint):
        page.publish(manual, [saved(tmp_path, suite) for suite in suites])
    assert manual.read_text() == text
    assert not (tmp_path / "page").exists()
