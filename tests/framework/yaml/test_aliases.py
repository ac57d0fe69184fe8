import pytest

from command import onnxray, refusal

OPERATOR = "domain: my\nname: Op\ninputs: {x: &shape 'T[rows, columns]', y: *shape}\noutputs: {z: *shape}\n"
LAUGHS = ", ".join(f"&a{level + 1} [{', '.join([f'*a{level}'] * 9)}]" for level in range(400))


@pytest.mark.parametrize("text", [f"passes: [&a0 shape, {LAUGHS}]", "passes: &all [*all]"], ids=["nested", "endless"])
def test_aliases_that_stand_for_too_much_are_refused(tmp_path, text):
    (tmp_path / "p.yaml").write_text(text)
    assert "aliases stand for more than 1048576 bytes" in refusal("plugins", "--pipeline", tmp_path / "p.yaml")


def test_a_pipeline_sets_the_limit_for_its_operator_files(tmp_path):
    (tmp_path / "op.yaml").write_text(OPERATOR)
    pipeline = tmp_path / "p.yaml"
    pipeline.write_text("operators: [op.yaml]\nlimits: {aliased_bytes: 40}")
    assert "op.yaml" in onnxray("plugins", "--pipeline", pipeline).stdout
    pipeline.write_text("operators: [op.yaml]\nlimits: {aliased_bytes: 20}")
    assert "op.yaml:3: the aliases stand for more than 20 bytes" in refusal("plugins", "--pipeline", pipeline)
