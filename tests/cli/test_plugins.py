import json
import os
import shutil

import pytest

from command import BUILD, fixture_plugin, onnxray, onnxray_json, refusal
from sample_models import FIVE_ANALYSES

FIVE = ["shape", "shape_tag", "constant", "release", "inplace"]
RELU = "g (float[3] X) => (Y) { [act] Y = Relu(X) }"


def with_unruly(way, *words, status=0):
    return onnxray(*words, "--plugin", fixture_plugin("unruly"), status=status, env=os.environ | {"UNRULY": way})


def test_plugins_lists_each_analysis_from_a_library_of_its_own():
    found = onnxray_json("plugins")
    libraries = {name: plugin["path"] for plugin in found["plugins"] for name in plugin["analyses"]}
    assert len({libraries[name] for name in FIVE}) == 5
    options = {option["name"]: option["default"] for analysis in found["analyses"] for option in analysis["options"]}
    assert (options["overwrite_inputs"], options["declared_shapes"], options["ranges"]) == (False, "replace", {})
    assert "reference" in [backend["name"] for backend in found["backends"]]
    assert "unknown_operators: error | warn" in onnxray("plugins").stdout


@pytest.mark.parametrize("name", FIVE)
def test_deleting_a_library_takes_away_that_analysis(moved_build, tmp_path, name):
    (moved_build / f"lib/onnxray/plugins/libonnxray_analysis_{name}.so").unlink()
    program = moved_build / "bin/onnxray"
    done = onnxray("analyze", FIVE_ANALYSES, "--json", program=program)
    assert f'the analysis "{name}" is not installed' in done.stderr
    needy = {item["name"] for item in onnxray_json("plugins")["analyses"] if name in item["needs"]}
    assert set(json.loads(done.stdout)["analyses"]) == set(FIVE) - {name} - needy
    assert needy & set(FIVE) <= {"inplace"}

    (tmp_path / "wants.yaml").write_text(f"passes: [{name}]")
    done = onnxray("analyze", FIVE_ANALYSES, "--pipeline", tmp_path / "wants.yaml", program=program, status=1)
    assert f'wants.yaml:1: the analysis "{name}" is not installed' in done.stderr


def test_a_damaged_standard_plugin_only_warns(moved_build):
    (moved_build / "lib/onnxray/plugins/libbroken.so").write_text("no library")
    done = onnxray("analyze", FIVE_ANALYSES, program=moved_build / "bin/onnxray")
    assert "warning: " in done.stderr and "libbroken.so" in done.stderr
    assert "6 of 6 values exact" in done.stdout


@pytest.mark.parametrize(
    "library, cause",
    [
        (BUILD / "absent.so", "No such file"),
        (FIVE_ANALYSES, "cannot load the plugin"),
        (BUILD / "lib/libonnxray.so", "no onnxray plugin"),
        (fixture_plugin("mismatched"), "rebuild the plugin"),
        (fixture_plugin("debug_containers"), "with _GLIBCXX_DEBUG"),
    ],
    ids=["missing", "no-library", "no-plugin", "mismatched", "debug-containers"],
)
def test_a_bad_plugin_is_refused(library, cause):
    message = refusal("analyze", FIVE_ANALYSES, "--plugin", library)
    assert library.name in message and cause in message


def test_a_plugin_that_is_cut_short_is_refused(tmp_path):
    library = tmp_path / "libcut.so"
    library.write_bytes(fixture_plugin("unruly").read_bytes()[:5000])
    assert "libcut.so: cannot load the plugin" in refusal("plugins", "--plugin", library)


def test_a_bare_name_is_a_path_and_nothing_loads_by_itself(tmp_path):
    shutil.copy(fixture_plugin("unruly"), tmp_path / "libmine.so")
    assert "unruly" not in onnxray("plugins", cwd=tmp_path).stdout
    assert "unruly" in onnxray("plugins", "--plugin", "libmine.so", "--plugin", "./libmine.so", cwd=tmp_path).stdout
    onnxray("plugins", "--plugin", "libonnxray_analysis_shape.so", cwd=tmp_path, status=1)


@pytest.mark.parametrize(
    "way, words",
    [
        ("throws", ["libunruly_plugin.so", "no licence"]),
        ("throws-number", ["libunruly_plugin.so", "unknown type"]),
        ("rule-throws", ['"act"', "no such axis"]),
        ("clashes", ["ai.onnx:Relu", '"onnx"', '"unruly"']),
    ],
)
def test_a_plugin_that_throws_or_clashes_is_refused(model_file, way, words):
    message = with_unruly(way, "analyze", model_file(RELU), status=1).stderr
    assert all(word in message for word in words), message


def test_an_analysis_that_throws_is_named(tmp_path):
    (tmp_path / "pipeline.yaml").write_text("passes: [throwing]")
    message = with_unruly("", "analyze", FIVE_ANALYSES, "--pipeline", tmp_path / "pipeline.yaml", status=1).stderr
    assert 'analysis "throwing"' in message and "lost count" in message


def test_a_built_in_operator_is_replaced_on_request(model_file):
    found = json.loads(with_unruly("replaces", "analyze", model_file(RELU), "--json").stdout)
    assert found["values"]["Y"]["shape"] == [7]
    rows = json.loads(with_unruly("replaces", "ops", "ai.onnx:Relu", "--json").stdout)["operators"]
    assert [(row["plugin"], row["kernels"]) for row in rows] == [("unruly", [])]
    refused = with_unruly("replaces", "check", model_file(RELU), "--backend", "opencl", status=1)
    assert 'is defined by "unruly"' in refused.stdout + refused.stderr
