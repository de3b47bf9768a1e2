# SPDX-License-Identifier: GPL-2.0-or-later
"""The benchmarks. `suites` measure in a `lab`; `report` and `plots` present their `results`."""
