"""Data for a model's inputs, from files or made up."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

import numpy as np

from . import _core
from ._data import decode
from ._failures import surfacing
from ._model import ModelLike, Path, model_for
from ._registry import Registry
from ._settings import Statements, settle
from ._types import ModelWarning


@surfacing
def read_inputs(
    model: ModelLike,
    sources: Mapping[str, Path] | Path,
    *,
    normalize: str = "",
    mean: Sequence[float] | float = (),
    std: Sequence[float] | float = (),
    layout: Literal["", "nchw", "nhwc", "nhw"] = "",
    sample_rate: int | None = None,
    pipeline: Path | None = None,
    **stated: Unpack[Statements],
) -> dict[str, Any]:
    """Reads .npy, .npz, .pb and JSON files, tables, images and sounds in the types and shapes that the model takes.

    `sources` has a file for each input. A single path is a folder of input_N.pb files, a .npz file or table whose
    arrays or columns are named after inputs, or the file for a model with one input. The other arguments are those of
    the command `run`. What is doubtful gives a ModelWarning.
    """
    _, steps = settle(None, stated, file=pipeline)
    loaded = model_for(steps, model)
    options = _core.DataOptions(normalize, np.ravel(mean).tolist(), np.ravel(std).tolist(), layout, sample_rate)
    reader = _core.DataReader.open(loaded._readable(), loaded._path, options, steps)
    if isinstance(sources, Mapping):
        inputs = {name: reader.read(name, os.fsencode(source)) for name, source in sources.items()}
    else:
        inputs = reader.read_all(os.fsencode(sources))
    for warning in reader.warnings():
        warnings.warn(str(warning), ModelWarning, stacklevel=3)
    return {name: decode(data) for name, data in inputs.items()}


@surfacing
def random_inputs(
    model: ModelLike,
    *,
    inputs: Mapping[str, Any] | None = None,
    seed: int = 0,
    pipeline: Path | None = None,
    registry: Registry | None = None,
    **stated: Unpack[Statements],
) -> dict[str, Any]:
    """`inputs`, and random data for the others at sizes that meet the model's requirements.

    Floats lie between -1 and 1, and integers are 0 or 1. A seed gives the same data as the command's `--seed`.
    """
    definitions, steps = settle(registry, stated, file=pipeline)
    steps.passes = ["shape"]
    loaded = model_for(steps, model)
    analyses = steps.analyze(definitions.native, loaded._readable())
    made = _core.random_inputs(analyses, seed, loaded._encode(inputs or {}))
    return {name: decode(data) for name, data in made.items()}


def read_labels(path: Path) -> list[str]:
    """The strings of a JSON list, or a label for each line that is not blank."""
    return _core.read_labels(os.fsencode(path))
