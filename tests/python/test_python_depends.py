import onnxray
from text_model import parse_model

MODEL = """g (float[batch, 1, frames] x, float[batch, 1, frames] gain) => (y, z) <float[1, 1, 3] w = {1, 2, 3}> {
  y = Conv <pads = [2, 0]> (x, w) z = Softmax <axis = 0> (gain) }"""


def test_depends():
    found = onnxray.depends(parse_model(MODEL))
    field = onnxray.ReceptiveField(size=3, input_step=1, output_step=1, before=2, after=0)
    assert found.claims[1] == onnxray.AxisDependence("y", 2, "x", 2, "i - 2", "i", field)
    assert [(mixing.input, mixing.node) for mixing in found.mixing] == [("x", 0), ("gain", 1)]
    assert found.independent == {"y": ["gain"], "z": ["x"]}


def test_an_input_with_one_possible_number_is_left_out():
    found = onnxray.depends(parse_model(MODEL), ranges={"gain": (1, 1)})
    assert {claim.input for claim in found.claims} == {"x"}
    assert found.assumes == ("that the numbers of gain are from 1 to 1",)


def test_ranges_join_those_of_a_pipeline(tmp_path):
    pipeline = tmp_path / "pipeline.yaml"
    pipeline.write_text('passes: [{depends: {ranges: {x: "0:1", gain: "0:2"}}}]')
    found = onnxray.depends(parse_model(MODEL), pipeline=pipeline, ranges={"gain": (1, 1)})
    assert set(found.assumes) == {"that the numbers of x are from 0 to 1", "that the numbers of gain are from 1 to 1"}
