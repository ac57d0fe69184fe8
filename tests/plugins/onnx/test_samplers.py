import numpy as np
import pytest

from backends import model_with, run_on
from installed_devices import needs_device

SAMPLERS = [
    "RandomUniform <seed = 3.0, shape = [1, 32]> ()",
    "RandomNormal <seed = 3.0, shape = [1, 32]> ()",
    "RandomUniformLike <seed = 3.0> (x)",
    "RandomNormalLike <seed = 3.0> (x)",
    "Bernoulli <seed = 3.0> (x)",
    "Multinomial <seed = 3.0, sample_size = 32> (x)",
    "Dropout <seed = 3> (x, ratio, yes)",
]


@pytest.mark.parametrize("backend", ["reference", "cpu", pytest.param("opencl", marks=needs_device)])
def test_a_seeded_sampler_draws_anew_in_each_iteration_and_alike_in_each_session(tmp_path, backend):
    samplers = SAMPLERS[:-1] if backend == "opencl" else SAMPLERS
    inner, outer = (", ".join(f"{letter}{n}" for n in range(len(samplers))) for letter in "dy")
    draws = " ".join(f"d{n} = {sampler}" for n, sampler in enumerate(samplers))
    model = model_with(f"""g (float[1, 32] x) => ({outer})
        <int64 trips = {{6}}, float ratio = {{0.5}}, bool yes = {{1}}> {{
        {outer} = Loop(trips, yes) <body = b (int64 i, bool go) => (more, {inner}) {{ more = Identity(go) {draws} }}>
    }}""")
    first, second = (run_on(backend, tmp_path, model, x=np.full((1, 32), 0.5, np.float32)) for _ in range(2))
    for sampler, drawn, again in zip(samplers, first, second, strict=True):
        assert len(np.unique(drawn, axis=0)) == 6, sampler
        np.testing.assert_array_equal(drawn, again)
