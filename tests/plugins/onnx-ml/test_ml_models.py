from itertools import product

import numpy as np
import pytest
from ml_trials import TRANSFORMS, check, dice, node, numbered_trees, numbers
from onnx import numpy_helper

from trials import compare, reference

LABELS = [{"classlabels_ints": [7, 3, 5, 9]}, {"classlabels_strings": ["a", "b", "c", "d"]}]


def test_linear_models(tmp_path):
    x = dice.tensor(5, 3)
    trials = [
        node("LinearRegressor", x[0], coefficients=numbers(3)),
        node("LinearRegressor", x / 9, coefficients=numbers(3), intercepts=[0.5], post_transform="PROBIT"),
        node("LinearClassifier", x, coefficients=numbers(3), intercepts=[0.1], classlabels_ints=[4, 2], outputs=2),
        node(
            "LinearClassifier",
            (x[0] * 9).astype(np.int64),
            coefficients=numbers(12),
            intercepts=numbers(4),
            outputs=2,
            **LABELS[0],
        ),
    ]
    for transform, labels in product(TRANSFORMS, LABELS):
        model = {"coefficients": numbers(12), "intercepts": numbers(4), "post_transform": transform}
        trials += [
            node("LinearRegressor", x, targets=4, **model),
            node("LinearClassifier", x, outputs=2, **model, **labels),
        ]
    check(tmp_path, trials)


def test_support_vector_machines(tmp_path):
    x = dice.tensor(7, 3)
    trials = [
        node("SVMRegressor", x[0], coefficients=numbers(3), rho=[0.2], kernel_params=[0.0, 0.0, 0.0]),
        node(
            "SVMClassifier",
            x,
            coefficients=numbers(12),
            rho=numbers(4),
            kernel_params=[0.0, 0.0, 0.0],
            outputs=2,
            **LABELS[1],
        ),
    ]
    for kind, classes in product(["LINEAR", "POLY", "RBF", "SIGMOID"], [2, 3, 4]):
        counts, pairs = [2, 1, 3, 2][:classes], classes * (classes - 1) // 2
        vectors = sum(counts)
        kernel = {"kernel_type": kind, "kernel_params": [0.7, 0.2, 3.0], "support_vectors": numbers(3 * vectors)}
        model = {
            "coefficients": numbers((classes - 1) * vectors),
            "rho": numbers(pairs),
            "vectors_per_class": counts,
            "classlabels_ints": [7, 3, 5, 9][:classes],
            **kernel,
        }
        trials += [
            node(
                "SVMRegressor",
                x,
                n_supports=vectors,
                coefficients=numbers(vectors),
                rho=[0.1],
                one_class=classes % 2,
                **kernel,
            ),
            node("SVMClassifier", x, outputs=2, **model),
            node("SVMClassifier", x, outputs=2, prob_a=numbers(pairs), prob_b=numbers(pairs), **model),
        ]
    check(tmp_path, trials)


def tree_samples(dtype=np.float32):
    return np.array(list(product([-1, 0, 1, np.nan], repeat=3)), dtype)


@pytest.mark.parametrize("version", [1, 3])
def test_tree_regressors_and_classifiers(tmp_path, version):
    x = tree_samples()
    trials = [node("TreeEnsembleRegressor", x, n_targets=1, **numbered_trees("target", [0]))]
    for aggregate, transform in zip(["SUM", "AVERAGE", "MIN", "MAX"], TRANSFORMS, strict=True):
        common = {"base_values": numbers(3), "post_transform": transform}
        trials += [
            node(
                "TreeEnsembleRegressor",
                x,
                n_targets=3,
                aggregate_function=aggregate,
                **common,
                **numbered_trees("target", [0, 1, 2]),
            ),
            node(
                "TreeEnsembleClassifier",
                x,
                outputs=2,
                classlabels_strings=["a", "b", "c"],
                **common,
                **numbered_trees("class", [0, 1, 2]),
            ),
        ]
    for extra in {}, {"post_transform": "LOGISTIC", "base_values": [0.1]}:
        trials.append(
            node(
                "TreeEnsembleClassifier",
                x,
                outputs=2,
                classlabels_int64s=[4, 2],
                **extra,
                **numbered_trees("class", [0]),
            )
        )
    if version == 3:
        wide = numbered_trees("target", [0])
        for name in "nodes_values", "target_weights":
            wide[f"{name}_as_tensor"] = numpy_helper.from_array(np.array(wide.pop(name)))
        trials.append(node("TreeEnsembleRegressor", tree_samples(np.float64), n_targets=1, **wide))
    for trial in trials:
        trial.version = version
    check(tmp_path, trials)


def test_tree_ensemble(tmp_path):
    trials = []
    for aggregate, dtype in product(range(4), [np.float32, np.float64]):
        arrays = {
            "nodes_modes": np.array([0, 1, 2, 6, 3, 4, 5, 6], np.uint8),
            "nodes_splits": np.array(dice.numbers(8, -1, 1), dtype),
            "membership_values": np.array([-1, 1, np.nan, 0, np.nan], dtype),
            "leaf_weights": dice.tensor(12, dtype=dtype),
        }
        trials.append(
            node(
                "TreeEnsemble",
                tree_samples(dtype),
                version=5,
                n_targets=2,
                aggregate_function=aggregate,
                post_transform=3 if aggregate == 1 else 0,
                tree_roots=[0, 2, 4, 6],
                nodes_featureids=dice.numbers(8, 0, 2),
                leaf_targetids=dice.numbers(12, 0, 1),
                nodes_truenodeids=[1, 0, 3, 3, 5, 6, 7, 9],
                nodes_trueleafs=[0, 1] * 4,
                nodes_falsenodeids=[1, 2, 4, 5, 7, 8, 10, 11],
                nodes_falseleafs=[1] * 8,
                # In ONNX Runtime, NaN passes mode 5 whatever this says.
                nodes_missing_value_tracks_true=np.where(arrays["nodes_modes"] == 5, 1, dice.numbers(8, 0, 1)).tolist(),
                **{name: numpy_helper.from_array(array) for name, array in arrays.items()},
            )
        )
    check(tmp_path, trials)


def test_nan_takes_the_stated_branch_of_every_test(tmp_path):
    """ONNX Runtime 1.32 lets NaN pass BRANCH_NEQ, so onnx's reference is the peer."""
    trees = numbered_trees("target", [0])
    trials = [
        node("TreeEnsembleRegressor", tree_samples(), n_targets=1, **trees | {"nodes_missing_value_tracks_true": flags})
        for flags in ([0] * 30, [1] * 30)
    ]
    compare(tmp_path, trials, 21, reference)


def test_a_forest_of_two_classes_gives_probabilities(tmp_path):
    """ONNX Runtime 1.32 gives the first class a negative one, so onnx's reference is the peer."""
    x = np.nan_to_num(tree_samples())
    trees = numbered_trees("class", [0], low=0)
    compare(tmp_path, [node("TreeEnsembleClassifier", x, outputs=2, classlabels_int64s=[0, 1], **trees)], 21, reference)
