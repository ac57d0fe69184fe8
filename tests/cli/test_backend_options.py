"""--backend-option."""

import pytest

from command import fixture_plugin, onnxray, onnxray_json, refusal
from sample_models import FIVE_ANALYSES

ECHO = ["--plugin", fixture_plugin("echo_options"), "--backend", "echo"]


def given(*settings):
    return [word for setting in settings for word in ("--backend-option", setting)]


def seen(*settings):
    return [
        warning["message"] for warning in onnxray_json("check", FIVE_ANALYSES, *ECHO, *given(*settings))["warnings"]
    ]


def test_each_value_gets_the_type_of_its_option():
    assert seen() == ["fast: false", "tiles: 8", "share: 0.5", "label: none", "routes: {}"]
    assert seen("fast=true", "tiles=2", "tiles=-3", "share=2", "label=007=x", "routes=a=1", "routes=b=c=d") == [
        "fast: true",
        "tiles: -3",
        "share: 2",
        "label: 007=x",
        "routes: {a: 1, b: c=d}",
    ]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("fast=1", '"fast" must be true or false, not "1"'),
        ("tiles=2.5", '"tiles" must be an integer, not "2.5"'),
        ("tiles=", '"tiles" must be an integer, not ""'),
        ("share=half", '"share" must be a number, not "half"'),
        ("routes=a", '"routes" must be a mapping, not "a"'),
        ("tile=2", 'unknown option "tile"; did you mean "tiles"?'),
    ],
)
def test_a_bad_option_is_refused(setting, message):
    assert message in refusal("check", FIVE_ANALYSES, *ECHO, *given(setting))


def test_an_option_without_a_value_is_wrong_usage():
    assert "NAME=VALUE" in onnxray("run", FIVE_ANALYSES, *given("winograd"), status=2).stderr


@pytest.mark.parametrize("command", ["run", "check", "verify", "prepare"])
def test_each_command_with_a_backend_takes_them(command, tmp_path):
    words = [command, FIVE_ANALYSES, "--backend", "cpu"]
    words += ["--verify", "-o", tmp_path / "out.onnx"] if command == "prepare" else []
    onnxray(*words, *given("winograd=false", "instructions=portable"))
    assert 'did you mean "winograd"?' in refusal(*words, *given("winograt=false"))


def test_the_baseline_of_a_comparison_keeps_its_own():
    assert "agrees" in onnxray("run", FIVE_ANALYSES, *given("winograd=false"), "--compare", "reference").stdout
