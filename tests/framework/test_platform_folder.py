"""A port adds files in framework/src/platform, so nothing else may name an operating system."""

import re

from command import ROOT

SYSTEM_HEADER = re.compile(r"#include <(sys/\w+|unistd|fcntl|dlfcn|link|elf|pthread|sched|spawn|malloc|windows)\.h>")


def test_only_the_platform_folder_includes_the_systems_headers():
    folders = ("framework", "analyses", "plugins", "gpu-opencl", "cli", "python")
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in (".cpp", ".h")]
    found = [path for path in sources if SYSTEM_HEADER.search(path.read_text())]
    assert found and [path for path in found if not path.is_relative_to(ROOT / "framework/src/platform")] == []
