import json
import os
import re
import subprocess
from xml.etree import ElementTree

from command import onnxray
from sample_models import BRANCHES, FIVE_ANALYSES, ODD_NAME_PRINTED, save_odd_names


def drawn(path, *words):
    """The arrows, by the first lines of their boxes, and the frames, as Graphviz reads them."""
    source = onnxray("analyze", path, "--format", "dot", *words).stdout
    graph = json.loads(subprocess.run(["dot", "-Tjson0"], input=source, capture_output=True, text=True).stdout)
    titles = [item["label"].split("\\n")[0] for item in graph["objects"]]
    arrows = {(titles[edge["tail"]], titles[edge["head"]]): edge["label"].strip() for edge in graph["edges"]}
    return arrows, {item["label"]: [titles[i] for i in item["nodes"]] for item in graph["objects"] if "nodes" in item}


def test_dot_has_the_types_on_its_arrows():
    data = {
        ("Mul", "Add"): "float[4]",
        ("X", "Add"): "float[3, 4]",
        ("Add", "Relu"): "float[3, 4]",
        ("Relu", "Reshape"): "float[3, 4]",
        ("Reshape", "Z"): "float[3, 4]",
    }
    rest = {("Constant", "Mul"): "float[]", ("X", "Shape"): "float[3, 4]", ("Shape", "Reshape"): "int64[2]"}
    assert drawn(FIVE_ANALYSES)[0] == data | rest
    assert drawn(FIVE_ANALYSES, "--fold")[0] == data


def test_subgraphs_are_framed(model_file):
    arrows, frames = drawn(model_file(BRANCHES))
    assert frames == {"then_branch": ["Relu"], "else_branch": ["Neg"]}
    assert set(arrows) == {("X", "Relu"), ("X", "Neg"), ("Relu", "If"), ("Neg", "If"), ("c", "If"), ("If", "Y")}


def test_svg_keeps_odd_names_as_text(tmp_path):
    onnxray("analyze", save_odd_names(tmp_path / "odd.onnx"), "--format", "svg", "-o", tmp_path / "graph.svg")
    texts = [item.text for item in ElementTree.parse(tmp_path / "graph.svg").iterfind(".//{*}text")]
    assert "in\\xff" in texts and f" float[{ODD_NAME_PRINTED}]" in texts


def test_mermaid_keeps_odd_names_as_text(tmp_path):
    lines = onnxray("analyze", save_odd_names(tmp_path / "odd.onnx"), "--format", "mermaid").stdout.splitlines()
    assert lines[0] == "flowchart TD"
    labels = [found[1] for line in lines if (found := re.fullmatch(r'  n\d+ -->\|"([\w ,/#;\[\]]*)"\| n\d+', line))]
    decoded = [re.sub(r"#(\d+);", lambda entity: chr(int(entity[1])), label) for label in labels]
    assert decoded == [f"float[{ODD_NAME_PRINTED}]"] * 3


def test_svg_without_graphviz_says_what_to_install(tmp_path):
    done = onnxray("analyze", FIVE_ANALYSES, "--format", "svg", status=1, env=os.environ | {"PATH": str(tmp_path)})
    assert "install the package graphviz" in done.stderr
