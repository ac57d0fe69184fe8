"""A plan's total beside the peak resident memory of `onnxray run` on one thread. Needs GNU time.

usage: python bench/session_memory.py [--onnxray COMMAND] CASE...

A case is a folder with model.onnx and test_data_set_0/input_N.pb. The plan is for the shapes of that data and the
values of its flags. A size that depends on data is bounded by what it is in ONNX Runtime's run.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from memory import MIB, load_inputs

EXAMPLE = Path(__file__).resolve().parents[1] / "examples/five_analyses/model.onnx"


def ask(*words: object) -> Any:
    return json.loads(subprocess.check_output([*map(str, words), "--json"], stderr=subprocess.DEVNULL))


def resident_bytes(*words: object) -> int:
    command = ["/usr/bin/time", "-f", "%M", *map(str, words), "--threads", "1"]
    return int(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()[-1]) * 1024


def size_in_run(case: Path, name: str, values: dict[str, Any]) -> int:
    value, axis = next(
        (key, item["shape"].index(name)) for key, item in values.items() if name in (item["shape"] or [])
    )
    model = onnx.load(case / "model.onnx")
    model.graph.output.add(name=value)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return int(session.run([value], load_inputs(case))[0].shape[axis])


def statements(case: Path) -> tuple[list[str], list[str]]:
    """The options that state the inputs' shapes, and those that state the flags."""
    shapes, flags = [], []
    for name, data in load_inputs(case).items():
        if data.size == 1 and (data.dtype == bool or data.ndim == 0):
            flags.append(f"--value={name}={json.dumps(data.item())}")
        else:
            shapes.append(f"--shape={name}={','.join(map(str, data.shape))}")
    return shapes, flags


def complete_plan(onnxray: str, case: Path, stated: list[str]) -> Any:
    words = [str(case / "model.onnx"), *stated]
    while (plan := ask(onnxray, "plan", *words))["open_sizes"]:
        name = plan["open_sizes"][0]["name"]
        words += ["--dim", f"{name}=0:{size_in_run(case, name, ask(onnxray, 'analyze', *words)['values'])}"]
    return plan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--onnxray", default=str(Path(__file__).resolve().parents[1] / "build/bin/onnxray"))
    parser.add_argument("cases", nargs="+", type=Path)
    arguments = parser.parse_args()
    process = resident_bytes(arguments.onnxray, "run", EXAMPLE)
    print(f"The process alone takes {process / MIB:.0f} MiB.\n")
    print("| Model | Total, MiB | Of that, backend | Session's estimate | Resident | With the process / resident |")
    print("|---|---|---|---|---|---|")
    for case in arguments.cases:
        shapes, flags = statements(case)
        plan = complete_plan(arguments.onnxray, case, shapes + flags)
        data = ["--inputs", case / "test_data_set_0"]
        resident = resident_bytes(arguments.onnxray, "run", case / "model.onnx", *data, *flags)
        sizes = [plan["total_bytes"], plan["backend_bytes"], plan["session_bytes"] or 0, resident]
        ratio = f"{(plan['total_bytes'] + process) / resident:.2f}" if plan["is_complete"] else "incomplete"
        print("|", " | ".join([case.name, *(f"{size / MIB:.0f}" for size in sizes), ratio]), "|", flush=True)


if __name__ == "__main__":
    main()
