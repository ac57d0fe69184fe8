"""The working directory has no say in what a kernel is built from."""

import json
import os
import shutil

import pytest
from device import needs_device

from command import ROOT, onnxray

pytestmark = needs_device
MODEL = "g (float[1,2] x, float[2,1] w, float[1] b) => (y) { y = com.example.ScaledLinear <scale = 2.0> (x, w, b) }"


@pytest.fixture
def run_with(tmp_path, model_file):
    """Runs the example's kernel, behind `head`, from a folder whose own factor.h is wrong."""
    folder = shutil.copytree(ROOT / "examples/scaled_linear", tmp_path / "example")
    (folder / "only.yaml").write_text("operators: [operator.yaml]")
    body = (folder / "scaled_linear.cl").read_text().replace("scale * sum", "FACTOR * sum")
    (tmp_path / "factor.h").write_text("#define FACTOR 100\n")

    def run(head, headers, status=0):
        (folder / "scaled_linear.cl").write_text(head + "\n" + body)
        for name, text in headers.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        words = ["--pipeline", "example/only.yaml", "-i", "x=1,2", "-i", "w=3,4", "-i", "b=5", "--json"]
        done = onnxray("run", model_file(MODEL), "--backend", "opencl", *words, cwd=tmp_path, status=status)
        return done.stderr if status else json.loads(done.stdout)["outputs"][0]["data"][0][0] / 16

    return run


def test_an_include_is_found_beside_the_file_that_names_it(run_with):
    head = '/*\n#include "absent.h"\n*/\n#if 0\n#include "absent.h"\n#endif\n'
    head += '#if !__has_include("factor.h")\n # include <parts/a.h> // why\n#include "parts/a.h"\n#endif'
    headers = {
        "parts/a.h": '\ufeff#pragma once\r\n#include "factor.h"\r\nint defined_once(void) { return 1; }',
        "parts/factor.h": '#ifndef FACTOR\n#include "a.h"\n#define FACTOR 3\n#endif\n',
    }
    assert run_with(head, headers) == 3


@pytest.mark.parametrize(
    ("head", "place"),
    [
        ('\n#include "factor.h"', "scaled_linear.cl:2:"),
        ("#/**/include \\\n<factor.h>", "scaled_linear.cl:1:"),
        ('#define NAME "factor.h"\n#include NAME', "scaled_linear.cl:2:"),
        ('#include "outer.h"', "outer.h:1:"),
    ],
)
def test_an_include_is_never_found_in_the_working_directory(run_with, head, place):
    assert place in run_with(head, {"outer.h": '#include "factor.h"\n'}, status=1)


def test_a_relative_cache_folder_is_ignored(model_file, tmp_path):
    (tmp_path / "here").mkdir()
    kept = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    variables = kept | {"XDG_CACHE_HOME": "cache", "HOME": str(tmp_path)}
    model = model_file("g (float[2] x) => (y) { y = Neg(x) }")
    onnxray("run", model, "--backend", "opencl", cwd=tmp_path / "here", env=variables)
    assert not list((tmp_path / "here").iterdir())
    assert list((tmp_path / ".cache/onnxray/opencl").iterdir())
