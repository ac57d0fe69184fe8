"""Reads the files that `run` writes."""

import json
from pathlib import Path
from typing import Any

import onnx


def load_array(path: Path) -> Any:
    return onnx.numpy_helper.to_array(onnx.load_tensor(str(path)))


def traced_steps(path: Path) -> list[str]:
    """The operator of each step in a file from --trace."""
    return [event["name"] for event in json.loads(path.read_text())["traceEvents"]]
