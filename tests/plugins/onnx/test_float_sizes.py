"""Sizes that pass through rounded floats: each claim against float32 arithmetic, for every size that it assumes."""

import itertools

import numpy as np
import onnx

from command import onnxray_json
from text_model import evaluate, shapes

STEPS = {"Mul": np.multiply, "Div": np.divide, "Add": np.add}
ENDS = {"Floor": np.floor, "Ceil": np.ceil, "Round": np.rint}
FACTORS = [0.1, 0.3, 0.7, 0.8, 0.9, 1.1, 1.2, 1 / 3, 2 / 3, 0.01, 3, 7]
TAILS = [[], [("Add", 1)], [("Add", 0.5)], [("Add", 100), ("Mul", 0.5), ("Add", -2.5), ("Add", 3)]]


def test_claims_hold_in_float32(model_file, tmp_path):
    chains = [
        ([(first, factor), *tail], end)
        for first, factor, tail, end in itertools.product(("Mul", "Div"), FACTORS, TAILS, ENDS)
    ]
    # Each chain has a size of its own, so that each states its own limit. A model states only a few.
    followed = 0
    for group in np.array_split(np.arange(len(chains)), 12):
        inputs, lines = [], []
        for index in group:
            steps, end = chains[index]
            inputs.append(f"float[1, 1, 1, n{index}] x{index}")
            lines.append(f"s{index} = Shape<start=3>(x{index}) v{index}_0 = Cast<to=1>(s{index})")
            for at, (name, number) in enumerate(steps):
                lines.append(f"c{index}_{at} = Constant<value_float={float(np.float32(number))!r}>()")
                lines.append(f"v{index}_{at + 1} = {name}(v{index}_{at}, c{index}_{at})")
            lines.append(f"e{index} = {end}(v{index}_{len(steps)}) w{index} = Cast<to=7>(e{index})")
            lines.append(f"y{index} = ConstantOfShape(w{index})")
        path = model_file(f"g ({', '.join(inputs)}) => (y{group[0]}) {{ {' '.join(lines)} }}")
        assumed = onnxray_json("analyze", path, "-o", tmp_path / "out.onnx")["assumes"]
        claims = shapes(onnx.load(tmp_path / "out.onnx"))
        for index in group:
            name, [claim] = f"n{index}", claims[f"y{index}"]
            if name not in claim:
                continue
            followed += 1
            limits = [text for text in assumed if name in text.replace("*", " ").split() and "<=" in text]
            sizes = np.concatenate([np.arange(1, 3000), *(2**k + np.arange(-500, 500) for k in range(12, 26))])
            for limit in limits:
                sizes = sizes[evaluate(limit, {name: sizes})]
            steps, end = chains[index]
            values = sizes.astype(np.float32)
            for step, number in steps:
                values = STEPS[step](values, np.float32(number))
            assert np.array_equal(evaluate(claim, {name: sizes}), ENDS[end](values)), (steps, end, claim)
    assert followed >= len(chains) / 2
