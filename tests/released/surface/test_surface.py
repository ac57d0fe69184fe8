"""What a release offered is still there. The frozen files are never edited; adding to the product breaks nothing."""

from pathlib import Path

import pytest
import surface

from command import BUILD, onnxray

HERE = Path(__file__).parent
RELEASED = {line for file in HERE.glob("*.txt") for line in file.read_text().splitlines()}


def missing(present, *kinds):
    released = {line for line in RELEASED if line.split()[0] in kinds}
    assert released
    return sorted(released - set(present))


def test_commands_and_flags():
    assert missing(surface.command_line(), "command") == []


def test_passes_backends_and_their_options():
    assert missing(surface.passes_and_backends(), "pass", "backend") == []


def test_json_members():
    assert missing(surface.json_members(), "json") == []


@pytest.mark.skipif(not (BUILD / "python/onnxray").is_dir(), reason="the Python package is not built")
def test_python_names_and_parameters(monkeypatch):
    monkeypatch.syspath_prepend(BUILD / "python")
    assert missing(surface.python_package(), "python") == []


def test_the_keys_of_pipelines_and_operator_files():
    assert "released:Everything" in onnxray("ops", "released", "--pipeline", HERE / "pipeline.yaml").stdout
