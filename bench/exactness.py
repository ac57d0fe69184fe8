"""How many shapes each tool gets exact, and wrong, on two speech models from the model hub.

usage: PYTHONPATH=tests/support python bench/exactness.py [COMMAND]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download
from shape_peers import PEERS

from claims import judge, observe, tally, without_shapes
from speech_models import SPEECH_MODELS


def by_command(model: onnx.ModelProto) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(model, path)
        command = sys.argv[1] if len(sys.argv) > 1 else "build/bin/onnxray"
        subprocess.run([command, "analyze", path, "-o", path], capture_output=True, check=True)
        return onnx.load(path)


def main() -> None:
    for name, (repository, file, inputs) in SPEECH_MODELS.items():
        model = without_shapes(onnx.load(hf_hub_download(repository, file)))
        runs = observe(model, [inputs(length) for length in (1, 5, 12)])
        for tool, annotate in ({"onnxray": by_command} | PEERS).items():
            try:
                counts = tally(judge(annotate(model), runs))
                result = ", ".join(f"{counts[word]} {word}" for word in ("exact", "ranked", "rankless", "wrong"))
            except Exception as error:
                result = f"refuses: {str(error)[:60]!r}"
            print(f"{name:8}{tool:24}{result}", flush=True)


if __name__ == "__main__":
    main()
