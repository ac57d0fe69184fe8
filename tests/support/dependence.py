"""Holds the claims of `depends` against runs in which one slice of an input is changed."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from text_model import evaluate

Arrays = dict[str, Any]


def changed_slice(array: Any, axis: int, position: int) -> Any:
    changed, where = array.copy(), (slice(None),) * axis + (position,)
    if array.dtype.kind == "f":
        changed[where] += np.random.default_rng(position).uniform(-9, 9, np.shape(array[where]))
    elif array.dtype.kind == "b":
        changed[where] = ~array[where]
    else:
        changed[where] = (array[where].astype(np.int64) + 1) % (int(array.max()) + 1 or 1)
    return changed


def has_moved(before: Any, after: Any) -> Any:
    """Nothing is claimed of numbers that are not finite."""
    with np.errstate(invalid="ignore"):
        gaps = np.abs(after.astype(np.float64) - before)
    return np.isfinite(gaps) & (gaps > 1e-6)


def check_claims(
    answer: Mapping[str, Any], run: Callable[[Arrays], Arrays | None], feeds: Arrays, sizes: Mapping[str, int]
) -> int:
    """Changes each slice of each input. Returns how many positions that the claims exclude were seen to stay."""
    plain, excluded = run(feeds), 0
    # Inference gives an axis a name of its own if it may differ from others of its name.
    own_names = {f"{name}_{axis}": size for name, array in feeds.items() for axis, size in enumerate(array.shape)}
    if plain is None:
        return 0
    for name, array in feeds.items():
        unrelated = [output for output, inputs in answer["independent"].items() if name in inputs]
        for axis, length in enumerate(array.shape if array.size else ()):
            claims = [claim for claim in answer["dependence"] if (claim["input"], claim["input_axis"]) == (name, axis)]
            for position in range(length if claims or unrelated else 0):
                after = run(feeds | {name: changed_slice(array, axis, position)})
                if after is None:
                    continue
                for output in unrelated:
                    np.testing.assert_array_equal(after[output], plain[output], f"{output} depends on {name}")
                for claim in claims:
                    old, new = plain[claim["output"]], after[claim["output"]]
                    if old.shape != new.shape or old.size == 0:
                        continue
                    for index, moved in enumerate(np.moveaxis(has_moved(old, new), claim["axis"], 0)):
                        names = {**own_names, **sizes, answer["index"]: index}
                        first, last = (evaluate(claim[end], names) for end in ("first", "last"))
                        if not first <= position <= last:
                            assert not moved.any(), f"{claim} at {dict(sizes)}: {index} moves with {position}"
                            excluded += 1
    return excluded
