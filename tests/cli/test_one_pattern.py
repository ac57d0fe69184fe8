"""What all commands have in common, and the first things that a new user types."""

import json
import os
import pty
import re
import select
import subprocess

import pytest

from command import ONNXRAY, onnxray, onnxray_json, refusal
from sample_models import FIVE_ANALYSES, SCALED_LINEAR

OPERATOR_FILE = SCALED_LINEAR.with_name("operator.yaml")


def test_help_is_grouped_and_is_also_a_word():
    text = onnxray("--help").stdout
    assert re.search(r"^Change it:\n  prepare ", text, re.MULTILINE)
    assert onnxray("help").stdout == text
    assert onnxray("help", "run").stdout == onnxray("run", "--help").stdout
    assert "`onnxray analyze m.onnx`" in onnxray("m.onnx", status=2).stderr


@pytest.mark.parametrize(
    "words",
    "analyze|info|why y|plan|cost|depends|precision|check|run --seed 1|verify|prepare -o o|extract --to y -o o".split(
        "|"
    ),
)
def test_json_has_the_warnings(model_file, tmp_path, words):
    command, *more = words.split()
    path = model_file("g (float[2] x) => (y) { y = Relu(a)  a = Neg(x) }")
    done = onnxray(command, path, *more, "--json", cwd=tmp_path)
    (warning,) = json.loads(done.stdout)["warnings"][:1]
    assert "order" in warning["message"] and warning["message"] in done.stderr


def test_an_operator_file_needs_no_pipeline():
    assert onnxray_json("analyze", SCALED_LINEAR, "--operators", OPERATOR_FILE)["values"]["Y"]["shape"] == ["N", 3]
    for flag in "--plugin", "--pipeline":
        assert "--operators" in refusal("analyze", SCALED_LINEAR, flag, OPERATOR_FILE)


def test_a_file_gets_what_its_name_says(tmp_path):
    onnxray("analyze", FIVE_ANALYSES, "-o", tmp_path / "g.dot")
    assert (tmp_path / "g.dot").read_text() == onnxray("analyze", FIVE_ANALYSES, "--format", "dot").stdout
    assert "--json" in onnxray("analyze", FIVE_ANALYSES, "-o", tmp_path / "g.json", status=2).stderr


def test_long_work_shows_on_a_terminal(model_file):
    """`precision` has no count of nodes to show, and this loop has no end."""
    path = model_file("""g (float[1] x) => (y) <int64 n = {9000000000000000000}, bool go = {1}> {
        y = Loop(n, go, x) <body = b (int64 i, bool c, float[1] v) => (bool d, float[1] w) {
            d = Identity(c)  w = Neg(v) }> }""")
    ours, theirs = pty.openpty()
    with subprocess.Popen([ONNXRAY, "precision", path, "--seed", "1"], stderr=theirs) as process:
        is_shown = select.select([ours], [], [], 120)[0]
        process.kill()
    assert is_shown and re.match(rb"precision: \d+ s", os.read(ours, 100))
    os.close(ours)
    os.close(theirs)
