import onnx
import pytest

from claims import judge, observe, without_shapes
from hub_files import download_or_skip
from speech_models import SPEECH_MODELS


@pytest.mark.parametrize("name", SPEECH_MODELS)
def test_lengths_that_depend_on_data_leave_a_rank_and_no_wrong_claim(name, annotated):
    repository, file, inputs = SPEECH_MODELS[name]
    model = without_shapes(onnx.load(download_or_skip(repository, file)))
    verdicts = judge(annotated(model), observe(model, [inputs(3), inputs(8)]))
    assert {name: verdict for name, verdict in verdicts.items() if verdict in ("wrong", "rankless")} == {}
