"""Files from the model hub."""

import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError

MINILM = "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"


def download_or_skip(repository: str, file: str) -> str:
    try:
        return hf_hub_download(repository, file)
    except LocalEntryNotFoundError:
        pytest.skip("the model hub cannot be reached")
