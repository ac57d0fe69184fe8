"""Trials of ai.onnx.ml's operators."""

from trials import Dice, Trial, compare

dice = Dice(5)
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]


def node(op_type, *inputs, outputs=1, version=1, expected=None, **attributes):
    return Trial(op_type, list(inputs), attributes, outputs, domain="ai.onnx.ml", version=version, expected=expected)


def check(folder, trials):
    compare(folder, trials, 21)


def numbers(count, low=-1):
    return dice.tensor(count, low=low).tolist()


def numbered_trees(prefix, targets, low=-1):
    """Six trees of five nodes, one for each kind of test. Each leaf has a weight for each of `targets`."""
    modes = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]
    leaves = [(tree, leaf, target) for tree in range(6) for leaf in (2, 3, 4) for target in targets]
    return {
        "nodes_treeids": [tree for tree in range(6) for _ in range(5)],
        "nodes_nodeids": [0, 1, 2, 3, 4] * 6,
        "nodes_modes": [mode for name in modes for mode in [f"BRANCH_{name}"] * 2 + ["LEAF"] * 3],
        "nodes_featureids": dice.numbers(30, 0, 2),
        "nodes_values": [float(number) for number in dice.numbers(30, -1, 1)],
        "nodes_truenodeids": [1, 2, 0, 0, 0] * 6,
        "nodes_falsenodeids": [4, 3, 0, 0, 0] * 6,
        # In ONNX Runtime, NaN passes BRANCH_NEQ whatever this says.
        "nodes_missing_value_tracks_true": dice.numbers(30, 0, 1)[:25] + [1] * 5,
        **{
            f"{prefix}_{name}": list(column)
            for name, column in zip(["treeids", "nodeids", "ids"], zip(*leaves, strict=True), strict=True)
        },
        f"{prefix}_weights": [weight / 6 for weight in numbers(len(leaves), low)],
    }
