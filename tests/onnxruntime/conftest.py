import pytest

from command import ONNXRUNTIME_PLUGIN


@pytest.fixture(autouse=True)
def needs_the_plugin():
    if not ONNXRUNTIME_PLUGIN.exists():
        pytest.skip("ONNX Runtime's header is not installed")
