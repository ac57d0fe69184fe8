import numpy as np
import pytest
from ml_trials import dice, node, numbered_trees
from onnx import numpy_helper

from command import refusal
from trials import build, run_words

X = dice.tensor(2, 3)


def regressor(**changes):
    return node("TreeEnsembleRegressor", X, **{"n_targets": 1, **numbered_trees("target", [0]), **changes})


def stump(mode=0, **changes):
    arrays = {"nodes_modes": np.array([mode], np.uint8), "nodes_splits": X[0, :1], "leaf_weights": X[0, :2]}
    lists = {
        "tree_roots": [0],
        "nodes_featureids": [0],
        "nodes_truenodeids": [0],
        "nodes_trueleafs": [1],
        "nodes_falsenodeids": [1],
        "nodes_falseleafs": [1],
        "leaf_targetids": [0, 0],
    }
    tensors = {name: numpy_helper.from_array(array) for name, array in arrays.items()}
    return node("TreeEnsemble", X, version=5, n_targets=1, **tensors, **(lists | changes))


def machine(**changes):
    model = {
        "classlabels_ints": [0, 1],
        "vectors_per_class": [1, 1],
        "support_vectors": [1.0] * 6,
        "coefficients": [1.0, 2.0],
        "rho": [0.0],
    }
    return node("SVMClassifier", X, outputs=2, **(model | changes))


CASES = [
    (regressor(nodes_truenodeids=[1, 0, 0, 0, 0] * 6), "cycle"),
    (regressor(nodes_falsenodeids=[9] * 30), "has no node 9"),
    (regressor(nodes_featureids=[3] * 30), "each feature"),
    (regressor(nodes_featureids=[-1] * 30), "nodes_featureids has -1"),
    (regressor(nodes_nodeids=[0] * 30), "twice"),
    (regressor(nodes_treeids=[0]), "nodes_treeids has 1 entries"),
    (regressor(nodes_modes=["BRANCH"] * 30), "no mode"),
    (regressor(target_ids=[1] * 18), "outside the 1 targets"),
    (regressor(n_targets=2**62), "targets"),
    (regressor(base_values=[1.0, 2.0]), "base_values"),
    (regressor(post_transform="SORT"), "post_transform"),
    (stump(nodes_trueleafs=[0]), "cycle"),
    (stump(nodes_falsenodeids=[2]), "outside the 2 leaves"),
    (stump(tree_roots=[-1]), "outside the 1 nodes"),
    (stump(mode=6), "membership_values"),
    (stump(mode=7), "modes"),
    (stump(aggregate_function=4), "aggregate_function"),
    (machine(vectors_per_class=[2**62, 2**62]), "vectors_per_class"),
    (machine(vectors_per_class=[2]), "vectors_per_class"),
    (machine(coefficients=[1.0]), "coefficients"),
    (machine(prob_a=[1.0]), "prob_b"),
    (machine(support_vectors=[1.0] * 4), "features"),
    (node("SVMRegressor", X, n_supports=2**62, coefficients=[1.0], rho=[0.0]), "coefficients"),
    (node("LinearRegressor", X, coefficients=[1.0] * 3, targets=2), "coefficient"),
    (node("LinearRegressor", X, coefficients=[1.0] * 3, targets=0), "targets"),
    (
        node("LinearClassifier", X, coefficients=[1.0] * 9, intercepts=[0.0] * 3, classlabels_ints=[1], outputs=2),
        "labels",
    ),
    (node("ArrayFeatureExtractor", X, np.array([-1])), "index -1"),
    (node("FeatureVectorizer", X, inputdimensions=[-2]), "inputdimensions"),
    (node("Scaler", X, offset=[1.0, 2.0], scale=[1.0, 2.0]), "each feature"),
    (node("Imputer", X, imputed_value_int64s=[1]), "imputed_value_floats"),
    (node("OneHotEncoder", np.array([np.nan], np.float32), cats_int64s=[0], zeros=0), "category"),
    (node("LabelEncoder", X, version=2, keys_floats=[1.0, 2.0], values_int64s=[1]), "values"),
    (node("LabelEncoder", X, version=2, keys_strings=["a"], values_int64s=[1]), "keys are string"),
    (node("ZipMap", X, classlabels_int64s=[1]), "labels"),
    (node("DictVectorizer", X, int64_vocabulary=[1]), "map"),
]


@pytest.mark.parametrize(("trial", "cause"), CASES, ids=[f"{trial.op_type}: {cause}" for trial, cause in CASES])
def test_a_wild_node_is_refused(tmp_path, trial, cause):
    message = refusal(*run_words(tmp_path, *build([trial], 21)[:2]))
    assert f"({trial.op_type})" in message
    assert cause in message
