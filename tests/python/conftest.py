import sys

import pytest

from command import BUILD

if not (BUILD / "python/onnxray").is_dir():
    collect_ignore_glob = ["*.py"]
sys.path.insert(0, str(BUILD / "python"))


@pytest.fixture
def registry():
    import onnxray

    return onnxray.Registry()
