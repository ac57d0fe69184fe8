"""`run --stop-at` on a device."""

from command import refusal


def test_an_overflow_of_the_devices_precision_alone_is_found(device, model_file):
    path = model_file("g (float[1, 1] x) => (y) { [square] big = MatMul(x, x) y = MatMul(big, x) }")
    message = refusal(
        "run", path, "-i", "x=300", "--backend", device.backend, "--precision", "fp16", "--stop-at", "non-finite"
    )
    assert '"big" is the first value with an infinity' in message and "the reference kernels give no such" in message
