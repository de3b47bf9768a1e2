# SPDX-License-Identifier: GPL-2.0-or-later
"""From samples to tables: the report must not flatter us."""

import pytest

from bench import fio, plots, report
from bench.errors import BenchError
from bench.results import ENGINE_FACT, OURS, PEER, PLAIN, Cell, Results, Series
from bench.suites import goals


def cell(ours, *peers, name="work", higher_is_better=True):
    series = [Series(OURS, "", ours), *(Series(PEER, str(peer), peer) for peer in peers)]
    return Cell(name, "MB/s", series, higher_is_better)


def rows(table):
    return [[entry.strip() for entry in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


def test_dm_crypt_gets_its_better_median():
    peers = [10, 20, 900], [50, 50, 50]
    assert cell([100], *peers).ratio(OURS, PEER) == 2
    assert cell([100], *peers, higher_is_better=False).ratio(OURS, PEER) == pytest.approx(0.2)


def test_a_row_has_median_spread_and_ratio():
    table = report.cell_table([cell([900, 1000, 1300], [2.5])])
    assert rows(table) == [["work", "MB/s", "1,000 ±20%", "2.50", "400.00"]]


def test_a_narrow_loss_is_not_rounded_to_a_draw():
    results = Results(suites={"fio": [cell([999], [1000]), cell([2], [1])]})
    assert "ahead in 1 of the 2 comparisons below. The lowest ratio is 0.99." in report.markdown(
        results
    )
    assert rows(report.cell_table(results.suites["fio"]))[0][-1] == "**0.99**"


def test_each_cell_meets_its_own_goal_when_others_did_not_run():
    speeds = {goals.OUR_CBC: 200, goals.OUR_XTS: 100, goals.PEER_CBC: 100, goals.PEER_XTS: 200}
    speeds[goals.PEER_XTS_4K] = 400
    read = Cell("4 KiB read", "MB/s", [Series(name, "", [speed]) for name, speed in speeds.items()])
    column = [row[2] for row in rows(report.headline_table([read]))]
    assert column == ["2.00 (1.6)", "**1.00** (1.2)", "**0.50**", "**0.50** (1.2)"]
    for engine, excused in (("aesni", True), ("vaes-avx2", False)):
        page = report.markdown(Results({ENGINE_FACT: engine}, {"goals": [read]}))
        assert "ahead in 1 of the 2" in page and ("for a CPU with VAES" in page) == excused


def test_other_goals_compare_with_the_ceiling_and_the_plain_disk():
    engine = [Series("aesni", "", [6]), Series("ecb aesni", "", [8])]
    postmark = [Series(OURS, "", [10]), Series(PLAIN, "", [9])]
    suites = {
        "engine": [Cell("cbc decrypt, batch 64", "GB/s", engine)],
        "postmark": [Cell("1 process", "s", postmark, higher_is_better=False)],
    }
    figures = [(ratio, goal) for _, ratio, goal in report.other_goals(Results(suites=suites))]
    assert figures == [(0.75, 0.9), (pytest.approx(0.9), 0.95)]


def test_the_order_of_turns_rotates():
    assert list(fio.turns(3, 3)) == [0, 1, 2, 1, 2, 0, 2, 0, 1]


def test_results_survive_json_and_plot(tmp_path):
    results = Results({"CPU": "any"}, {"fio": [cell([1, 2], [3], higher_is_better=False)]})
    results.save(tmp_path / "results.json")
    assert Results.load(tmp_path / "results.json") == results
    plots.draw(results, tmp_path)
    assert f">{PEER}<" in (tmp_path / "fio.svg").read_text()


def test_publishing_replaces_the_figures_and_nothing_else(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"above\n{report.BEGIN}\nold\n{report.END}\nbelow\n")
    report.replace_figures(page, "new\n")
    assert page.read_text() == f"above\n{report.BEGIN}\n\nnew\n\n{report.END}\nbelow\n"
    page.write_text("no marks")
    with pytest.raises(BenchError, match="marks"):
        report.replace_figures(page, "new\n")
    assert page.read_text() == "no marks"
