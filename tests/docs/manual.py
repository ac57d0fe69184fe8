"""The pages of the manual, and the listings in them."""

import re
from pathlib import Path
from typing import NamedTuple

import pytest

from command import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs/plugins.md"
YAML_TUTORIAL = ROOT / "docs/tutorial.md"
FENCE = re.compile(r"^(?:<!-- from (\S+) -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


class Listing(NamedTuple):
    page: Path
    line: int
    source: str | None
    """The file that it is an excerpt of, if it follows `<!-- from PATH -->`."""
    language: str
    text: str


def prose(page):
    return FENCE.sub("", page.read_text())


def listings(page):
    text = page.read_text()
    return [Listing(page, text.count("\n", 0, found.start()) + 1, *found.groups()) for found in FENCE.finditer(text)]


def each_listing(accepts):
    chosen = [listing for page in PAGES for listing in listings(page) if accepts(listing)]
    return pytest.mark.parametrize("listing", chosen, ids=lambda listing: f"{listing.page.name}:{listing.line}")


def each_in(*languages):
    """Those that stand on their own. An excerpt is tested with its file."""
    return each_listing(lambda listing: listing.language in languages and not listing.source)
