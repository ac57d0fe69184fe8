from pathlib import Path

import onnx
import pytest

from command import BUILD, run_program

DATA = Path(onnx.__file__).parent / "backend/test/data"
CASES = [DATA / "pytorch-converted/test_Conv2d_groups", DATA / "node/test_loop13_seq", DATA / "node/test_lstm_defaults"]


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_threads_share_a_registry_a_model_and_a_session(backend):
    assert run_program(BUILD / "bin/many_sessions", backend, *CASES) == "3 of 3 cases are right\n"
