"""The manual's prose: its links, and the names in it."""

import re

import pytest
from manual import PAGES, prose

from command import BUILD, ROOT, onnxray

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_the_operator_table_is_current():
    page = (ROOT / "docs/operators.md").read_text()
    if not any(BUILD.glob("lib/onnxray/backends/*webgpu*")):
        page = re.sub(r", webgpu\b|; webgpu: [^;|]*(?= \|)", "", page)
    is_current = page == onnxray("ops", "--markdown").stdout
    assert is_current, "run: build/bin/onnxray ops --markdown > docs/operators.md"


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_files_that_are_named_exist(page):
    folders = "|".join(re.escape(folder.name) for folder in ROOT.iterdir() if (folder / "CMakeLists.txt").is_file())
    paths = re.findall(rf"(?<![\w/-])((?:{folders}|bench|config|scripts|\.ci)/[\w/.-]*\w)", page.read_text())
    paths += [f"framework/include/{path}" for path in re.findall(r"onnxray/[\w/]+\.h\b", page.read_text())]
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_index_leads_to_each_page():
    index = (ROOT / "docs/README.md").read_text()
    assert [page.name for page in PAGES if page.name != "README.md" and f"({page.name})" not in index] == []


def test_each_command_and_option_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    for command in re.findall(r"^  ([a-z]+)  ", onnxray("--help").stdout, re.MULTILINE):
        assert f"`{command}" in (ROOT / "docs/commands.md").read_text()
        options = re.findall(r"^  (?:-\w,)?(--[\w-]+)", onnxray(command, "--help").stdout, re.MULTILINE)
        assert [option for option in options if option not in manual] == [], command
