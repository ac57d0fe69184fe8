"""Masks, weights and tables that ONNX Runtime reads otherwise than their shapes suggest."""

import ml_dtypes
import numpy as np
import pytest
from microsoft_trials import check, node, real

from command import onnxray, onnxray_json
from runtime_edges import FAMILIES
from trials import Fixed


@pytest.mark.parametrize("family", FAMILIES)
def test_results_are_those_of_onnx_runtime(tmp_path, family):
    check(tmp_path, list(family()))
    onnxray("run", tmp_path / "model.onnx", "--inputs", tmp_path, "--backend", "cpu", "--compare", "reference")


def test_packed_weights_are_whole_or_absent(model_file):
    path = model_file("""g (float[2, 32] a, uint8[r, 2, 8] b, float[r, 2] s) => (y) {
                           y = com.microsoft.MatMulNBits<K = 32, N = 3, block_size = 16>(a, b, s)
                         }""")
    conditions = [need["condition"] for need in onnxray_json("analyze", path, "--dim", "r=0:")["requirements"]]
    assert [r for r in range(6) if all(eval(condition, {"r": r}) for condition in conditions)] == [0, 3]


def test_tables_of_small_floats_and_dilated_states(tmp_path):
    rows = np.array([2, -3, 7])
    trials = [node("CausalConvWithState", real(2, 3, 5), real(3, 1, 3), None, real(2, 3, 4), dilation=2, outputs=2)]
    for name in "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float4_e2m1fn":
        table = Fixed((4 * real(3, 32)).astype(getattr(ml_dtypes, name)))
        halves = Fixed(real(1, 32).astype(np.float16))
        trials.append(node("GatherBlockQuantized", table, rows, halves, block_size=0, gather_axis=1, quantize_axis=0))
        for scales, block in ((3, 2), 16), ((1, 2), 16), ((3, 1), 0), ((1, 1), 0):
            trials.append(node("GatherBlockQuantized", table, rows, Fixed(real(*scales)), block_size=block))
    check(tmp_path, trials)
