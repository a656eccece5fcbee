import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

SCRIPT = """
import numpy as np, umap, dsgc_fast as dsgc
X = np.random.default_rng(0).standard_normal((80, 5)).astype(np.float32)
options = dict(n_neighbors=8, transform_mode="graph")
ours = umap.UMAP(precomputed_knn=dsgc.knn_search(X, 8), **options).fit(X)
theirs = umap.UMAP(**options).fit(X)
assert ours.knn_indices is not None, "UMAP ignored the neighbours"
np.testing.assert_allclose(ours.graph_.toarray(), theirs.graph_.toarray(), atol=1e-3)
"""


@pytest.mark.skipif(not find_spec("umap"), reason="umap-learn is not installed")
def test_umap_builds_the_same_graph_from_our_pair_as_from_its_own_search():
    # Numba would take a minute to compile what these few points need.
    env = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run([sys.executable, "-c", SCRIPT], env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
