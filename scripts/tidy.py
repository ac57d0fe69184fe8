#!/usr/bin/env python3
"""Runs clang-tidy on all C++ sources, or on those in the given files and folders. The project must have been built.

Most of clang-tidy's time goes into the headers, so sources that are compiled alike are checked as one file.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GROUP_BYTES = 400_000
PLAIN_FLAGS = ("-std=c++20", f"-I{ROOT}/framework/include")
# Folders that are not built where the headers of another project are missing.
OPTIONAL = {"onnxruntime", "gpu-webgpu", "webgpu"}
# Sources that only another system compiles. The -idirafter finds the libraries that are headers alone.
OTHER_SYSTEMS = {
    "framework/src/platform/windows": (
        *PLAIN_FLAGS,
        f"-I{ROOT}/framework/src",
        "--target=x86_64-w64-mingw32",
        "-Donnxray_EXPORTS",
        "-isystem/usr/lib/gcc/x86_64-w64-mingw32/12-posix/include/c++",
        "-isystem/usr/lib/gcc/x86_64-w64-mingw32/12-posix/include/c++/x86_64-w64-mingw32",
        "-idirafter/usr/include",
    ),
}


@dataclass
class Group:
    flags: tuple[str, ...]
    sources: list[Path]

    def size(self) -> int:
        return sum(source.stat().st_size for source in self.sources)


def tracked_sources(paths: list[Path]) -> list[Path]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *map(str, paths)]
    names = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout.split("\0")
    return sorted(ROOT / name for name in names if name.endswith(".cpp") and (ROOT / name).exists())


def parsing_flags(command: str) -> tuple[str, ...]:
    words = shlex.split(command)
    kept = re.compile(r"-[DI].|-std=|-isystem|-fopenmp|-m")
    return tuple(
        word for before, word in zip(words, words[1:], strict=False) if kept.match(word) or before == "-isystem"
    )


def compilations(build: Path) -> dict[Path, tuple[str, tuple[str, ...]]]:
    """The target and the flags of each source that the build compiles, alone or through a unity file."""
    found = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        sources = re.findall(r'#include "(.+)"', file.read_text()) if file.parent.name == "Unity" else [file]
        target = re.findall(r"CMakeFiles/([^/]+)\.dir", entry["command"])[0]
        for source in sources:
            found[Path(source).resolve()] = (target, parsing_flags(entry["command"]))
    return found


def grouped(sources: list[Path], build: Path) -> list[Group]:
    compiled = compilations(build)
    groups: list[Group] = []
    open_groups: dict[tuple[str, tuple[str, ...]], Group] = {}
    for source in sources:
        if source.parent == ROOT / "web/src" or source.name == "browser.cpp":  # clang 14 cannot parse Emscripten
            continue
        if source not in compiled and OPTIONAL & set(source.relative_to(ROOT).parts):
            continue
        target, flags = compiled.get(source, (str(source), PLAIN_FLAGS))
        if (folder := str(source.parent.relative_to(ROOT))) in OTHER_SYSTEMS:
            target, flags = folder, OTHER_SYSTEMS[folder]
        if source.parent == ROOT / "framework/src/platform/wasm":  # any POSIX system can parse it
            target, flags = folder, compiled[source.parents[1] / "mapped_file.cpp"][1]
        if re.search("DOCTEST_CONFIG_IMPLEMENT|LLVMFuzzerTestOneInput", source.read_text()):  # each is a whole program
            target = str(source)
        group = open_groups.get((target, flags))
        if group is None or group.size() > GROUP_BYTES:
            group = open_groups[target, flags] = Group(flags, [])
            groups.append(group)
        group.sources.append(source)
    return sorted(groups, key=Group.size, reverse=True)


def check(group: Group) -> bool:
    folders = "|".join(re.escape(path.name) for path in ROOT.iterdir() if not path.name.startswith((".", "build")))
    started = time.monotonic()
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unity:
        unity.writelines(f'#include "{source}"\n' for source in group.sources)
        unity.flush()
        options = ["--quiet", f"--config-file={ROOT}/.clang-tidy", f"--header-filter=^{ROOT}/({folders})/"]
        done = subprocess.run(["clang-tidy", *options, unity.name, "--", *group.flags], capture_output=True, text=True)
    place = Path(os.path.commonpath(group.sources)).relative_to(ROOT)
    verdict = "clean" if done.returncode == 0 else f"FAILED\n{done.stdout}{done.stderr}"
    print(f"{place} ({len(group.sources)} files, {time.monotonic() - started:.0f} s): {verdict}", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT])
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    sources = tracked_sources([path.resolve() for path in options.paths])
    if not sources:
        parser.error("there are no C++ sources there")
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(check, grouped(sources, options.build)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
