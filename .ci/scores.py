"""Holds the command to its thresholds on the cases in ../shared."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
COMMAND = str(ROOT / "build/bin/onnxray")
OTHER_ONNX_SETS = "onnx:simple onnx:pytorch-converted onnx:pytorch-operator"
VARYING_RANK = "declared_scalar_after_squeeze"
ALL_PASS = ["refused <= 0"]

# The scorer's arguments, and bounds on its counts: the figures in docs/performance.md. No case may ever be faulty.
CHECKS = {
    "shapes corpus/models corpus/deep": [*ALL_PASS, "exact >= 19867", "dims over 80 characters <= 2"],
    "shapes corpus/edges": [*ALL_PASS, "exact >= 259"],
    "shapes onnx:node": [*ALL_PASS, "exact >= 2116"],
    f"shapes {OTHER_ONNX_SETS}": ["exact >= 144"],
    "shapes examples/scaled_linear --pipeline examples/scaled_linear/pipeline.yaml": ["cases all exact >= 1"],
    "lifetimes corpus/models examples/five_analyses": [*ALL_PASS, "in-place found >= 1428"],
    "lifetimes corpus/edges": ALL_PASS,
    "requirements corpus/models corpus/edges": ["ruled out >= 193"],
    "run onnx:node --backend reference": ["passed >= 1755"],
    f"run {OTHER_ONNX_SETS} --backend reference": [*ALL_PASS, "passed >= 140"],
    # Compiling kernels is slow, so these are samples.
    "run onnx:node --backend opencl --only ^test_(add|conv|gemm|if|loop|matmul|resize|scan|sequence|slice)": [
        "passed >= 113"
    ],
    "run corpus/models --backend opencl --only llama_int4|mobilenet_dynamo|resnet_qdq": ALL_PASS,
    "run examples/scaled_linear --backend opencl --pipeline examples/scaled_linear/pipeline.yaml": ALL_PASS,
    "run onnx:node --backend webgpu": ["passed >= 1365"],
    "run corpus/models --backend webgpu": ["passed >= 42"],
    "run corpus/models --backend webgpu --fallback --only sklearn|lstm|qlinear": ALL_PASS,
    "run onnx:node --backend cpu": ["passed >= 1755"],
    f"run {OTHER_ONNX_SETS} --backend cpu": [*ALL_PASS, "passed >= 140"],
    "run corpus/models corpus/edges corpus/deep --backend reference": ALL_PASS,
    "run corpus/models corpus/edges corpus/deep --backend cpu": ALL_PASS,
    "plan corpus/models": [
        *ALL_PASS,
        "dynamic <= 0",
        "ratio: arena / live <= 1.0",
        "ratio: arena / plain peak <= 0.828",
    ],
    "plan corpus/edges": ALL_PASS,
    "cost corpus/models": [*ALL_PASS, "exact >= 861"],
    "depends corpus/models corpus/fields": [*ALL_PASS, "batch found >= 153", "other found >= 65"],
    "prepare corpus/models": [*ALL_PASS, "ratio: nodes kept, dynamic <= 0.619", "ratio: nodes kept, bound <= 0.521"],
    "prepare corpus/edges": ALL_PASS,
    "diff corpus/models --only dynamo|script": [
        *ALL_PASS,
        "prepared proved >= 31",
        "onnxslim proved >= 29",
        "located >= 129",
    ],
    **{f"opset{n} corpus/models --only dynamo|script": [*ALL_PASS, "passed >= 31"] for n in (11, 13)},
    "opset23 corpus/models --only dynamo|script": [*ALL_PASS, "passed >= 31", "fused >= 50"],
    "float16 corpus/models --only dynamo|script": [*ALL_PASS, "ratio: weight bytes <= 0.502"],
    "free corpus/models --only dynamo|script": ["freed >= 29"],
    "dropin corpus/models": ALL_PASS,
    "dropin corpus/edges": [*ALL_PASS, "cases all exact >= 51"],
    # This case's output is of rank 0 or 1. No declared rank is true, and onnx's checker demands one.
    f"dropin corpus/traps --only ^(?!{VARYING_RANK})": [*ALL_PASS, "cases all exact >= 23"],
    f"shapes corpus/traps/{VARYING_RANK}": ALL_PASS,
    f"prepare corpus/traps/{VARYING_RANK}": ALL_PASS,
}


def holds(bound: str, counts: dict[str, float]) -> bool:
    name, relation, limit = bound.rsplit(" ", 2)
    if name not in counts:
        return False
    value = counts[name]
    return value >= float(limit) if relation == ">=" else value <= float(limit)


def check(program: str, arguments: str, bounds: list[str]) -> bool:
    started = time.monotonic()
    command = [sys.executable, "tools/score", program, *arguments.split()]
    output = subprocess.run(command, cwd=SHARED, stdout=subprocess.PIPE, text=True).stdout
    print(f"score {arguments} ({time.monotonic() - started:.0f} s)\n{output}", end="", flush=True)
    counts = json.loads(output.splitlines()[-1]) if output.endswith("}\n") else {}
    missed = [bound for bound in ["cases >= 1", "faulty <= 0", *bounds] if not holds(bound, counts)]
    for bound in missed:
        print(f"MISSED: {bound}", flush=True)
    return not missed


def check_faults(program: str) -> bool:
    return subprocess.run([sys.executable, "tools/faults", program], cwd=SHARED).returncode == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="runs only the checks that have these words")
    parser.add_argument("--command", default=COMMAND, help="another build's command, with its emulator")
    options = parser.parse_args()
    chosen = {words: bounds for words, bounds in CHECKS.items() if all(word in words for word in options.words)}
    results = [check(options.command, words, bounds) for words, bounds in chosen.items()]
    if options.words in ([], ["faults"]):
        results.append(check_faults(options.command))
    sys.exit(0 if results and all(results) else 1)
