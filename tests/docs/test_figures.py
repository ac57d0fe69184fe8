"""The floors that CI holds are the figures that the manual publishes."""

import re
import runpy

from command import ROOT

CHECKS = runpy.run_path(str(ROOT / ".ci/scores.py"))["CHECKS"]


def test_each_floor_is_a_published_figure():
    section = (ROOT / "docs/performance.md").read_text().partition("## What is proved")[2].partition("\n## ")[0]
    # In "259 of 290", the first is the figure.
    published = {float(text.replace(",", "")) for text in re.findall(r"(?<!of )(?<![\d,.])\d[\d,]*(?:\.\d+)?", section)}
    floors = [bound for bounds in CHECKS.values() for bound in bounds if not bound.endswith(" 0")]
    assert floors and [bound for bound in floors if float(bound.split()[-1]) not in published] == []


def test_each_check_has_a_floor():
    assert [arguments for arguments, bounds in CHECKS.items() if not bounds] == []
