# SPDX-License-Identifier: GPL-2.0-or-later
"""What a run measured, and its JSON form. Every sample is kept; all else is derived from them."""

import json
import statistics
from collections.abc import Generator
from dataclasses import asdict, dataclass, field
from pathlib import Path

OURS = "dm-bcrypt"
PEER = "dm-crypt"
PLAIN = "dm-linear"

ENGINE_FACT = "dm-bcrypt's engine"


@dataclass
class Series:
    """One contender's samples. It may have several series in a cell, under different settings."""

    name: str
    settings: str = ""
    samples: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def spread(self) -> float:
        """Half of the samples' range, as a fraction of the median."""
        return (max(self.samples) - min(self.samples)) / 2 / self.median if self.median else 0


@dataclass
class Cell:
    """One workload, with the contenders that took turns at it."""

    name: str
    unit: str
    series: list[Series]
    higher_is_better: bool = True

    def contenders(self) -> list[str]:
        return list(dict.fromkeys(series.name for series in self.series))

    def best(self, name: str) -> Series | None:
        """The contender under whichever settings suited it best."""
        own = [series for series in self.series if series.name == name]
        pick = max if self.higher_is_better else min
        return pick(own, key=lambda series: series.median, default=None)

    def ratio(self, ours: str, theirs: str) -> float | None:
        """How many times better `ours` did, if both ran."""
        first, second = self.best(ours), self.best(theirs)
        if not (first and second and first.median and second.median):
            return None
        quotient = first.median / second.median
        return quotient if self.higher_is_better else 1 / quotient


# A generator, so that closing it takes down whatever it has set up.
Cells = Generator[Cell, None, None]


@dataclass
class Results:
    facts: dict[str, str] = field(default_factory=dict)  # the command, the machine, the drivers
    suites: dict[str, list[Cell]] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        stored = json.loads(path.read_text())
        suites = {
            suite: [
                Cell(**cell | {"series": [Series(**series) for series in cell["series"]]})
                for cell in cells
            ]
            for suite, cells in stored["suites"].items()
        }
        return Results(stored["facts"], suites)
