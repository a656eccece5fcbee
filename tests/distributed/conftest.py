import pytest

from benches.on_dask import two_workers
from tests.cli.conftest import _in_scratch_folder, refused, run  # noqa: F401


@pytest.fixture(scope="package")
def cluster():
    """The client of two worker processes, which all these tests share."""
    with two_workers() as client:
        yield client
