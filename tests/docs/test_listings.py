"""Each listing of the manual is run, parsed or compiled, or is an excerpt of a file that other tests build."""

import json
import os
import re
import shutil
import sys

import onnx
import pytest
from manual import PAGES, TUTORIAL, YAML_TUTORIAL, each_in, each_listing, listings, prose

from command import BUILD, ONNXRAY, ROOT, onnxray, onnxray_json, run_program
from installed_devices import LACKS_ADAPTER
from sample_models import SCALED_LINEAR

needs_package = pytest.mark.skipif(not (BUILD / "python/onnxray").is_dir(), reason="the Python package is not built")


def shell(script, folder, programs=ONNXRAY.parent, **variables):
    path = os.pathsep.join([str(programs), os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(BUILD / "python")} | variables
    return run_program("bash", "-eo", "pipefail", "-c", script, cwd=folder, env=environment)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_listing_escapes_these_tests(page):
    tested = {"sh", "console", "yaml", "json", "python", "pycon", "cpp", "c"}
    assert [listing.line for listing in listings(page) if not listing.source and listing.language not in tested] == []
    assert re.findall(r"\n\n    (?!.*→)(.*)", prose(page)) == [], "only a diagram goes without a fence"


@each_listing(lambda listing: listing.source)
def test_excerpts_are_from_their_files(listing):
    assert listing.text in (ROOT / listing.source).read_text()


def check_without_running(line):
    """For what builds, installs, measures or fuzzes: the script and the options that it names exist."""
    run_program("bash", "-n", "-c", line)
    for script, words in re.findall(r"((?:bench|fuzz)/\w+\.py)([^#]*)", line):
        source = (ROOT / script).read_text()
        assert [option for option in re.findall(r"--[\w-]+", words) if f'"{option}"' not in source] == [], line
    for option in re.findall(r"-D(ONNXRAY_\w+)", line):
        assert f"option({option} " in (ROOT / "CMakeLists.txt").read_text(), line


@each_listing(lambda listing: listing.language == "sh" and listing.page not in (TUTORIAL, YAML_TUTORIAL))
def test_shell_commands(listing, folder):
    for line in listing.text.replace("\\\n", " ").splitlines():
        if line.startswith("onnxray ") and not ("webgpu" in line and LACKS_ADAPTER):
            shell(line if shutil.which("jq") else line.partition("| jq")[0], folder)
        else:
            check_without_running(line)


@each_in("console")
def test_transcripts(listing, folder):
    """The output is compared if the model is one of the examples, and not a stand-in."""
    for step in re.split(r"^\$ ", listing.text.removeprefix("$ "), flags=re.MULTILINE):
        command, _, output = step.partition("\n")
        printed = shell(f"! {command} 2>&1" if output.startswith("error: ") else command, folder)
        assert printed == output if " examples/" in command else printed


@each_in("yaml")
def test_pipelines(listing, folder):
    (folder / "pipeline.yaml").write_text(listing.text)
    onnxray("plugins", "--pipeline", folder / "pipeline.yaml")


@each_in("json")
def test_json(listing):
    assert json.loads(listing.text)


@needs_package
@each_in("python")
def test_python(listing, folder):
    (folder / "listing.py").write_text(listing.text)
    shell("python listing.py", folder)


@needs_package
@pytest.mark.parametrize("page", [page for page in PAGES if "```pycon" in page.read_text()], ids=lambda page: page.name)
def test_python_sessions(page, tmp_path):
    shell('python -m doctest "$PAGE"', tmp_path, PAGE=str(page))


@each_in("cpp")
def test_cpp(listing, tmp_path):
    """A listing is a plugin, or statements about a registry, a model and a tensor. It may leave out all includes."""
    includes = re.findall(r"#include .*\n", listing.text)
    body = re.sub(r"#include .*\n", "", listing.text)
    if not includes:
        includes = [f'#include "{header}"\n' for header in sorted(ROOT.glob("framework/include/onnxray/*.h"))]
        includes = [line for line in includes if "boost" not in line]
    if "ONNXRAY_PLUGIN" not in body:
        body = f"void listing(Registry& registry, Model& model, const Tensor& tensor) {{\n{body}}}"
    (tmp_path / "listing.cpp").write_text("".join([*includes, "using namespace onnxray;\n", body]))
    run_program("c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}/framework/include", tmp_path / "listing.cpp")


@each_in("c")
def test_opencl(listing, model_file, tmp_path):
    """The kernel takes one input, and gives an output like it."""
    (tmp_path / "listing.cl").write_text(listing.text)
    entry = re.search(r"kernel void (\w+)", listing.text)[1]
    (tmp_path / "operator.yaml").write_text(f"""{{domain: my, name: Op, inputs: {{X: "T[n]"}}, outputs: {{Y: "T[n]"}},
        opencl: {{source: listing.cl, kernel: {entry}, global: [n], arguments: [X, Y]}}}}""")
    (tmp_path / "pipeline.yaml").write_text("operators: [operator.yaml]")
    words = ["--backend", "opencl", "--pipeline", tmp_path / "pipeline.yaml", "-i", "x=-1,2"]
    found = onnxray_json("run", model_file("g (float[2] x) => (y) { y = my.Op(x) }"), *words)
    assert found["outputs"][0]["data"] == [0, 2]


def test_the_tutorial_works_from_an_empty_folder(tmp_path):
    run_program("cmake", "--install", BUILD, "--prefix", tmp_path / ".local")
    folder = tmp_path / "tutorial"
    folder.mkdir()
    printed = ""
    for listing in listings(TUTORIAL):
        if listing.language == "sh":
            printed += shell(listing.text, folder, tmp_path / ".local/bin", HOME=str(tmp_path))
        elif listing.source and listing.source.startswith("examples/scaled_linear/"):
            with open(folder / os.path.basename(listing.source), "a") as file:
                file.write(listing.text)
    assert "float[N, 3]" in printed and "0 tests failed out of 1" in printed
    made, kept = (onnx.printer.to_text(onnx.load(path)) for path in (folder / "model.onnx", SCALED_LINEAR))
    assert made == kept


def test_the_yaml_tutorial_builds_its_example(tmp_path):
    shutil.copytree(ROOT / "examples/vendor_operators", tmp_path / "examples/vendor_operators")
    printed = ""
    for listing in listings(YAML_TUTORIAL):
        if listing.language == "sh":
            printed += shell(listing.text, tmp_path)
        else:
            with open(tmp_path / os.path.basename(listing.source), "a") as file:
                file.write(listing.text)
    assert "no shape rule for\nvendor:Swish2" in printed and "all hold" in printed and printed.count("1.76159") == 2
    for path in (ROOT / "examples/swish").iterdir():
        assert (tmp_path / path.name).read_text() == path.read_text()
