"""Each version of each operator in onnx's own schemas is crossed rightly, or refused. ONNX Runtime is the witness."""

import functools
import re
import runpy
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from command import ROOT, onnxray, refusal
from plain_runtime import open_session

SCRIPT = runpy.run_path(str(ROOT / "scripts/opset_schemas.py"))
HISTORIES = {history[0].name: history for history in SCRIPT["histories"]()}
NEWEST = onnx.defs.onnx_opset_version()
NO_RULE = "there is no rule for that"
# All other changes from opset 8 on have a rule. Upsample and Scatter give way to their successors.
UNRULED = {"Scan"}
RANDOM = {"Bernoulli", "RandomUniformLike"}
# onnx's own inference fails on the first one's function body from opset 18 on, and has a wrong default for the second.
UNCHECKED = {"MeanVarianceNormalization", "STFT"}


def changes(name):
    """The opsets in which more than the operator's types changed."""
    history, meaning = HISTORIES[name], SCRIPT["meaning"]
    return [new.since_version for old, new in zip(history, history[1:], strict=False) if meaning(old) != meaning(new)]


@functools.cache
def folders_by_operator():
    found = {}
    for path in sorted((Path(onnx.__file__).parent / "backend/test/data/node").glob("*/model.onnx")):
        nodes = onnx.load(path).graph.node
        if len(nodes) == 1 and nodes[0].domain == "" and "training" not in path.parent.name:
            found.setdefault(nodes[0].op_type, []).append(path.parent)
    return found


def outputs(model, feeds):
    """None if ONNX Runtime does not run it."""
    try:
        return open_session(model).run(None, feeds)
    except Exception:
        return None


def load_case(folder):
    """The model, with constants for its sizes and axes, and its other inputs."""
    model, feeds = onnx.load(folder / "model.onnx"), {}
    model.ir_version = max(model.ir_version, 4)
    for index, value in enumerate(list(model.graph.input)):
        if not value.type.HasField("tensor_type"):
            return model, None
        tensor = onnx.load_tensor(folder / f"test_data_set_0/input_{index}.pb")
        tensor.name = value.name
        if index > 0 and (tensor.data_type == onnx.TensorProto.INT64 or value.name in ("scales", "roi")):
            model.graph.initializer.append(tensor)
            model.graph.input.remove(value)
        else:
            feeds[value.name] = numpy_helper.to_array(tensor)
    return model, feeds


def runnable_cases(name):
    """The first and the last of onnx's cases that ONNX Runtime runs."""
    every = folders_by_operator().get(name, [])
    for folders in (every, every[:0:-1]):
        for model, feeds in map(load_case, folders):
            if feeds is not None and (wanted := outputs(model, feeds)) is not None:
                yield model, feeds, wanted
                break


def converted(folder, model, opset):
    """The model in that opset, or in the nearest that the refusal names; None if it names none."""
    onnx.save(model, folder / "in.onnx")
    words = "prepare", folder / "in.onnx", "-o", folder / "out.onnx", "--opset"
    done = onnxray(*words, opset, status=None)
    if done.returncode != 0:
        name = model.graph.node[0].op_type
        assert done.returncode == 1 and "note: node " in done.stderr
        assert NO_RULE not in done.stderr or name in UNRULED
        if not (nearest := re.search(r"that works is (\d+)", done.stderr)):
            return None
        onnxray(*words, opset := int(nearest[1]))
    result = onnx.load(folder / "out.onnx")
    assert [entry.version for entry in result.opset_import if entry.domain == ""] == [opset]
    return result


def assert_same(name, model, feeds, wanted):
    onnx.checker.check_model(model, full_check=name not in UNCHECKED)
    for got, expected in zip(open_session(model).run(None, feeds), wanted, strict=True):
        if isinstance(expected, np.ndarray) and expected.dtype.kind == "f":
            tolerance = 2e-3 if expected.dtype == np.float16 else 2e-5
            np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance, strict=True)
        else:
            np.testing.assert_equal(got, expected)


def relabelled(model, feeds):
    """The same nodes under the oldest opset from 7 on in which they are valid, with what they compute there."""
    for opset in range(7, 11):
        older = onnx.ModelProto.FromString(model.SerializeToString())
        older.opset_import[0].version = opset
        try:
            onnx.checker.check_model(older, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
            continue
        if (wanted := outputs(older, feeds)) is not None:
            return older, wanted
    return None, None


def signatures(table):
    type_sets = re.findall(r"^  \{(0x.*)\},$", table, re.MULTILINE)
    rows = re.findall(r'^  \{"(\w+)", (\d+), Change::\w+, ("[^"]*", "[^"]*"), (.*)\},$', table, re.MULTILINE)
    return {(*row[:2], re.sub(r"\d+", lambda number: type_sets[int(number[0])], row[2]), row[3]) for row in rows}


def test_the_table_has_the_schemas_of_onnx():
    """It may come from a later release of onnx than the one that ships the operators' cases."""
    installed = signatures(SCRIPT["text"]())
    assert len(installed) == sum(map(len, HISTORIES.values()))
    assert installed <= signatures((ROOT / "plugins/opsets/schemas.inc").read_text())


def test_onnx_has_a_case_for_each_operator_that_changed():
    changed = {name for name in HISTORIES if max(changes(name), default=0) > 7}
    assert changed - set(folders_by_operator()) == set()


@pytest.mark.parametrize("name", sorted(set(HISTORIES) - RANDOM))
def test_each_operator_crosses_all_its_versions_or_is_refused(tmp_path, name):
    if not (cases := list(runnable_cases(name))):
        pytest.skip("onnx has no case that ONNX Runtime runs")
    for model, feeds, wanted in cases:
        lowest = converted(tmp_path, model, 11)
        if lowest is None:
            continue
        assert_same(name, lowest, feeds, wanted)
        assert_same(name, converted(tmp_path, lowest, NEWEST), feeds, wanted)
        older, old_results = relabelled(lowest, feeds) if min(changes(name), default=12) <= 11 else (None, None)
        if older and (raised := converted(tmp_path, older, 13)):
            assert_same(name, raised, feeds, old_results)


@pytest.mark.parametrize("name", ["Add", "And", "Div", "Equal", "Greater", "Less", "Mul", "Or", "Pow", "Sub", "Xor"])
def test_a_change_without_a_rule_is_refused(model_file, tmp_path, name):
    kind = {"And": "bool", "Or": "bool", "Xor": "bool", "Equal": "int32"}.get(name, "float")
    text = f"g ({kind}[2, 2] a, {kind}[2] b) => (y) {{ y = {name} <broadcast = 1, axis = 0> (a, b) }}"
    message = refusal("prepare", model_file(text, 6), "-o", tmp_path / "out.onnx", "--opset", 13)
    assert 7 in changes(name) and f"node 0 ({name}): in opset 7" in message and NO_RULE in message
