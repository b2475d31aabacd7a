import pytest

from ..harness import Dsh


@pytest.fixture(autouse=True, scope="session")
def _every_test_here_boots_dsh(warm_dsh):
    pass


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """Starts a DSH that a module's tests share, and hands it to each as good as new."""
    running = {}

    def get(*patches, **options):
        if (key := repr((patches, options))) not in running:
            running[key] = Dsh(tmp_path_factory.mktemp("dsh")).start(*patches, **options)
        return running[key].reset()

    yield get
    for dsh in running.values():
        dsh.stop()
