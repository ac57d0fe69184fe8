"""The Debian package, and a project that pulls onnxray in with FetchContent."""

import os
import shutil

import pytest

from command import BUILD, ROOT, onnxray, run_program
from sample_models import SCALED_LINEAR


def test_the_debian_package_declares_its_libraries_and_works(tmp_path):
    run_program("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "DEB", "-B", tmp_path, cwd=tmp_path)
    (package,) = tmp_path.glob("onnxray_*.deb")
    assert "libyaml-cpp" in run_program("dpkg-deb", "--field", package, "Depends")
    run_program("dpkg-deb", "--extract", package, tmp_path / "root")
    assert (tmp_path / "root/usr/lib/cmake/onnxray/onnxrayConfig.cmake").is_file()
    library = os.readlink(tmp_path / "root/usr/lib/libonnxray.so")
    assert f"`lib/{library}`" in (ROOT / "docs/install.md").read_text()
    assert run_program("dpkg-deb", "--info", package, "shlibs").startswith(library.replace(".so.", " ") + " onnxray ")
    pipeline = SCALED_LINEAR.with_name("pipeline.yaml")
    done = onnxray("analyze", SCALED_LINEAR, "--pipeline", pipeline, program=tmp_path / "root/usr/bin/onnxray")
    assert "float[N, 3]" in done.stdout


@pytest.fixture(scope="module")
def consumer(tmp_path_factory):
    """The configured build folder of a project that fetches the last commit."""
    if not (ROOT / ".git").exists():
        pytest.skip("the sources are not in a Git repository")
    folder = tmp_path_factory.mktemp("consumer")
    for name in ("scaled_linear.cpp", "host.cpp", "model.onnx"):
        shutil.copy(SCALED_LINEAR.with_name(name), folder)
    shutil.copy(ROOT / "tests/install/consumer/CMakeLists.txt", folder)
    settings = [f"-DONNXRAY_URL={ROOT.as_uri()}", "-DONNXRAY_TAG=HEAD"]
    run_program("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", *settings)
    return folder / "build"


def test_fetch_content_leaves_the_consumer_alone(consumer):
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (consumer / "CMakeCache.txt").read_text()
    assert not (consumer / "CPackConfig.cmake").exists()
    commands = run_program("ninja", "-C", consumer, "-t", "commands").splitlines()
    assert any("libonnxray_analysis_shape.so" in command for command in commands)
    (host,) = [command for command in commands if command.endswith("/host.cpp")]
    assert "++20" in host and "-Wall" not in host


@pytest.mark.skipif(not os.environ.get("ONNXRAY_SLOW_TESTS"), reason="builds everything again; set ONNXRAY_SLOW_TESTS")
def test_fetch_content_builds_a_host_and_a_plugin(consumer):
    run_program("cmake", "--build", consumer, "--parallel", 2)
    assert "Y = 22 44 66" in run_program(consumer / "host", consumer / "libscaled_linear.so", SCALED_LINEAR)
    run_program("ctest", "--no-tests=error", cwd=consumer)
