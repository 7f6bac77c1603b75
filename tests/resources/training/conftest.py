import pytest

from tests.resources.training import lessons


@pytest.fixture(scope="module")
def float32():
    """For runs that are compared closely with each other. Some CPUs would train in bfloat16."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BRANCHWORK_PRECISION", "float32")
        yield


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return lessons.make_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def tiny_sft(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny-sft")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BRANCHWORK_HOME", str(folder / "home"))
        patch.setenv("BRANCHWORK_PRECISION", "float32")
        return lessons.sft(tiny_model, folder, learning_rate=0.01)
