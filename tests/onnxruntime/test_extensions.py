"""The library of the package onnxruntime-extensions."""

import os
import shutil
import sys

import numpy as np
import onnxruntime_extensions
import pytest
from custom_libraries import assert_runs_alike

from command import BUILD, ROOT, SANITIZED, onnxray_json, refusal, run_program

LIBRARY = onnxruntime_extensions.get_library_path()
VOCABULARY = "\n".join(["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]", "un", "##want", "##ed", "cat", ","])
TOKENIZER = f"""g (string[1] text) => (ids, kinds, mask, twice) {{
  ids, kinds, mask = ai.onnx.contrib.BertTokenizer <vocab_file = "{VOCABULARY}", do_lower_case = 1> (text)
  twice = Add(ids, ids)
}}"""
SENTENCE = np.array(["Unwanted cat, dog"], object)
IDS = [1, 5, 6, 7, 8, 9, 0, 2]
needs_package = pytest.mark.skipif(
    SANITIZED or not (BUILD / "python/onnxray").is_dir(), reason="there is no package that a plain Python can import"
)


def test_a_tokenizer_runs(model_file):
    path = model_file(TOKENIZER)
    assert assert_runs_alike(path, LIBRARY, {"text": SENTENCE})[0].tolist() == IDS
    assert onnxray_json("analyze", path, "--plugin", LIBRARY)["values"]["twice"]["element_type"] == "int64"


@pytest.mark.parametrize(
    ("nodes", "outputs"),
    [
        ("y = ai.onnx.contrib.StringUpper(x)", "y"),
        ("y = ai.onnx.contrib.StringLength(x)", "y"),
        ('s = Constant <value_strings = [" "]> () e = Constant <value = bool[1] {1}> () '
         "i, y, z = ai.onnx.contrib.StringSplit(x, s, e)", "i, y, z"),
        ('y, mask = ai.onnx.contrib.GPT2Tokenizer <vocab = "{\\"a\\": 0, \\"b\\": 1, \\"ab\\": 2, \\"Ġ\\": 3, '
         '\\"<|endoftext|>\\": 4}", merges = "#version: 0.2\na b\n"> (x)', "y, mask"),
    ],
)  # fmt: skip
def test_other_operators_run(nodes, outputs, model_file):
    path = model_file(f"g (string[n] x) => ({outputs}) {{ {nodes} }}")
    assert_runs_alike(path, LIBRARY, {"x": np.array(["ab a", "b"], object)})


@needs_package
def test_the_example():
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    assert (
        run_program(sys.executable, ROOT / "examples/tokenizer/tokenize_text.py", env=environment) == "[1 5 6 7 8 2]\n"
    )


def test_a_module_of_a_python_that_is_not_installed_is_explained(tmp_path):
    copy = shutil.copy(LIBRARY, tmp_path / "ops.cpython-399-x86_64-linux-gnu.so")
    assert "loads only in Python or beside libpython3.99.so.1.0" in refusal("plugins", "--plugin", copy)


BOTH_HOSTS = """
import sys
import numpy as np
import onnxray, onnxruntime_extensions
from custom_libraries import runtime_outputs

path, library = sys.argv[1], onnxruntime_extensions.get_library_path()
feeds = {"text": np.array([sys.argv[2]], object)}

def ours():
    registry = onnxray.Registry()
    registry.load_plugin(library)
    return onnxray.Session.from_path(path, registry=registry).run(feeds)["ids"]

def theirs():
    return runtime_outputs(path, library, feeds)[0]

for host in sys.argv[3:]:
    print(globals()[host]().tolist())
"""


@needs_package
@pytest.mark.parametrize("order", [("ours", "theirs", "ours"), ("theirs", "ours", "theirs")])
def test_onnx_runtime_may_use_the_library_in_the_same_process(order, model_file):
    folders = [BUILD / "python", ROOT / "tests/onnxruntime", ROOT / "tests/support"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    printed = run_program(sys.executable, "-c", BOTH_HOSTS, model_file(TOKENIZER), *SENTENCE, *order, env=environment)
    assert printed.splitlines() == [str(IDS)] * 3
