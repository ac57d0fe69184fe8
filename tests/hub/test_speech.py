import onnx
import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError

from claims import judge, observe, without_shapes
from speech_models import SPEECH_MODELS


@pytest.mark.parametrize("name", SPEECH_MODELS)
def test_lengths_that_depend_on_data_leave_a_rank_and_no_wrong_claim(name, annotated):
    repository, file, inputs = SPEECH_MODELS[name]
    try:
        model = without_shapes(onnx.load(hf_hub_download(repository, file)))
    except LocalEntryNotFoundError:
        pytest.skip("the model hub cannot be reached")
    verdicts = judge(annotated(model), observe(model, [inputs(3), inputs(8)]))
    assert {name: verdict for name, verdict in verdicts.items() if verdict in ("wrong", "rankless")} == {}
