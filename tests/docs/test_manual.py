import re

import pytest

from command import ROOT, onnxray

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_the_operator_table_is_current():
    is_current = (ROOT / "docs/operators.md").read_text() == onnxray("ops", "--markdown").stdout
    assert is_current, "run: build/bin/onnxray ops --markdown > docs/operators.md"


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`|\n    [^\n]*", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@each_page
def test_listings_are_from_the_files_that_are_built(page):
    """A listing that follows `<!-- from PATH -->` is a part of that file."""
    for path, listing in re.findall(r"<!-- from (\S+) -->\n```\w*\n(.*?)```", page.read_text(), re.DOTALL):
        assert listing in (ROOT / path).read_text(), path


@each_page
def test_transcripts_are_what_the_command_prints(page):
    """A `console` block that analyzes one of the examples shows its real output."""
    for words, output in re.findall(
        r"```console\n\$ onnxray (\w+ examples/.*?)\n(.*?)```", page.read_text(), re.DOTALL
    ):
        assert onnxray(*words.split(), cwd=ROOT).stdout == output, words


def test_each_command_and_option_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    for command in re.findall(r"^  ([a-z]+)  ", onnxray("--help").stdout, re.MULTILINE):
        assert f"`{command}" in (ROOT / "docs/commands.md").read_text()
        options = re.findall(r"^  (?:-\w,)?(--[\w-]+)", onnxray(command, "--help").stdout, re.MULTILINE)
        assert [option for option in options if option not in manual] == [], command
