import os
import signal

import pytest

from benches import data
from dsgc_fast._native import simd


@pytest.fixture(scope="session", autouse=True)
def _own_cache_and_state(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DSGC_VECTOR_CACHE", str(tmp_path_factory.mktemp("vectors")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(params=simd.available())
def instruction_set(request):
    """Runs a test once on each instruction set that this processor has."""
    before = simd.selected()
    simd.select(request.param)
    yield request.param
    simd.select(before)


@pytest.fixture
def ctrl_c():
    """Makes SIGINT raise, as in a terminal. A shell starts background jobs with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def data_dir():
    if not data.DATA.is_dir():
        stop = pytest.fail if os.environ.get("DSGC_REQUIRE_DATA") else pytest.skip
        stop("the real collections are absent; set DSGC_DATA to their folder")
    return data.DATA


@pytest.fixture(scope="session")
def real_graph(data_dir):
    """A function from a graph's name to its texts, labels and adjacency."""
    return data.load_graph
