"""Counts the verdicts of `diff` on seeded mutants, and holds each `equal` against ONNX Runtime.

usage: PYTHONPATH=tests/support python bench/diff_mutants.py [--count N] CASE...

A case is a folder with model.onnx and test_data_set_N. Every other mutant is made from the prepared model.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import onnx
from onnx import numpy_helper

from command import onnxray
from mutants import Feeds, agree, mutant_of, peer_outputs


def recorded_runs(case: Path) -> list[Feeds]:
    runs = [map(onnx.load_tensor, data.glob("input_*.pb")) for data in sorted(case.glob("test_data_set_*"))]
    return [{tensor.name: numpy_helper.to_array(tensor) for tensor in tensors} for tensors in runs]


def try_mutants(case: Path, seeds: range, path: Path) -> Counter[str]:
    onnxray("prepare", case / "model.onnx", "-o", path)
    forms = [onnx.load(case / "model.onnx"), onnx.load(path)]
    runs = recorded_runs(case)
    wanted = peer_outputs(forms[0], runs)
    counts: Counter[str] = Counter()
    for number, seed in enumerate(seeds):
        mutant, what = mutant_of(forms[number % 2], seed)
        onnx.save(mutant, path)
        done = onnxray("diff", case / "model.onnx", path, "--json", "--inputs", case / "test_data_set_0", status=None)
        found: dict[str, Any] = (
            json.loads(done.stdout) if done.stdout else {"verdict": "refused" if done.returncode == 1 else "crashed"}
        )
        verdict = found["verdict"]
        if verdict == "equal" and not agree(peer_outputs(mutant, runs), wanted, 1e-5 * found["up_to_rounding"]):
            verdict = "false equal"
        if verdict in ("false equal", "crashed"):
            print(f"{verdict}: {case.name}, seed {seed}, {what}{', prepared' * (number % 2)}", flush=True)
        counts[verdict] += 1
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=1000)
    options = parser.parse_args()
    total: Counter[str] = Counter({"false equal": 0, "crashed": 0})
    ends = [index * options.count // len(options.cases) for index in range(len(options.cases) + 1)]
    with tempfile.TemporaryDirectory() as folder:
        for index, case in enumerate(options.cases):
            total.update(try_mutants(case, range(ends[index], ends[index + 1]), Path(folder) / "mutant.onnx"))
    print(json.dumps(total))
    return int(total["false equal"] + total["crashed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
