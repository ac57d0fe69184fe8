import pytest


@pytest.fixture
def identity(model_file):
    """identity(type) gives the path of a model that returns its input."""
    return lambda kind: model_file(f"main ({kind} x) => ({kind} y) {{ y = Identity(x) }}")
