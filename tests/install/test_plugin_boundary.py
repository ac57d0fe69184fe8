"""Our plugins get only what an outside author gets: the installed headers, and the library."""

import re
import shlex
from pathlib import Path

import pytest

from command import BUILD, ONNXRUNTIME_PLUGIN, ROOT, run_program

FOLDERS = sorted(
    lists.parent.relative_to(ROOT)
    for pattern in ("analyses/*", "plugins/*", "gpu-*")
    for lists in ROOT.glob(f"{pattern}/CMakeLists.txt")
    if lists.parent.name != "onnxruntime" or ONNXRUNTIME_PLUGIN.exists()
    if lists.parent.name != "gpu-webgpu" or any(BUILD.glob("lib/onnxray/backends/*webgpu*"))
)
each_plugin = pytest.mark.parametrize("folder", FOLDERS, ids=str)


def ninja(*words):
    return run_program("ninja", "-C", BUILD, "-t", *words)


def foreign(paths, folder):
    """The files of the project, or of its build, that are neither the plugin's own nor installed."""
    allowed = [ROOT / folder, BUILD / folder, ROOT / "framework/include/onnxray", BUILD / "onnxruntime/include"]
    allowed.append(BUILD / "wgpu")
    files = {(BUILD / path).resolve() for path in set(paths)} - {(BUILD / "lib/libonnxray.so").resolve()}
    ours = [file for file in files if file.is_relative_to(ROOT) or file.is_relative_to(BUILD)]
    return sorted(str(file) for file in ours if not any(map(file.is_relative_to, allowed)))


@pytest.fixture(scope="module")
def read_by_object():
    """Each file that the compiler read."""
    blocks = [block.splitlines() for block in ninja("deps").split("\n\n") if block.strip()]
    return {Path(first.partition(": #deps")[0]): [line.strip() for line in rest] for first, *rest in blocks}


@pytest.fixture(scope="module")
def linked_by_library():
    """The objects and libraries on each link line."""
    targets = re.findall(r"^(lib/onnxray/\S+\.so):", ninja("targets", "all"), re.MULTILINE)
    lines = {target: shlex.split(ninja("commands", "-s", target)) for target in targets}
    return {
        target: [word for word in words if re.fullmatch(r"[^-].*\.(o|a|so[.\d]*)", word) and word != target]
        for target, words in lines.items()
    }


@each_plugin
def test_a_plugin_includes_only_its_own_and_installed_headers(folder, read_by_object):
    read = [path for made, paths in read_by_object.items() if made.is_relative_to(folder) for path in paths]
    assert any(path.endswith("onnxray/plugin.h") for path in read), "it is not built"
    assert foreign(read, folder) == []


@each_plugin
def test_a_plugin_links_only_the_library(folder, linked_by_library):
    own = [files for files in linked_by_library.values() if Path(files[0]).is_relative_to(folder)]
    assert own, "it is not built"
    assert foreign([file for files in own for file in files], folder) == []


def test_what_is_not_installed_is_noticed():
    paths = ["../framework/src/io/wire.h", "../plugins/onnx/x.h", "plugins/onnx/libx.a", "lib/onnxray/plugins/libx.so"]
    paths = [ROOT / path[3:] if path.startswith("../") else path for path in paths]
    assert len(foreign([*paths, ROOT / "plugins/onnx-ml/x.h", "/usr/include/stdio.h"], Path("plugins/onnx-ml"))) == 4
