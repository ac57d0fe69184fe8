"""The first run compiles all that later ones need, whatever their sizes."""

import numpy as np
import pytest
from device import assert_like_reference, needs_device

from device_runs import normal
from resized_models import DECODER, DECODER_RUNS, IMAGE_RUNS, IMAGES

pytestmark = needs_device


@pytest.mark.parametrize(("model", "runs"), [(DECODER, DECODER_RUNS), (IMAGES, IMAGE_RUNS)], ids=["decoder", "images"])
def test_other_sizes_compile_nothing(model_file, tmp_path, model, runs):
    """The caches get a file for each program, and PoCL's one for each form that it makes of a kernel at a launch."""
    caches = {"ONNXRAY_CACHE_DIR": tmp_path / "own", "POCL_CACHE_DIR": tmp_path / "pocl"}
    path, inputs, compiled = model_file(model), tmp_path / "inputs.npz", []
    for shapes in runs:
        np.savez(inputs, **{name: normal(*shape) for name, shape in shapes.items()})
        assert_like_reference(path, "--inputs", inputs, POCL_WORK_GROUP_SPECIALIZATION="1", **caches)
        compiled.append({*tmp_path.glob("own/**/*.bin"), *tmp_path.glob("pocl/**/*.so")})
    assert compiled[0]
    assert compiled[-1] == compiled[0]
