"""The package's layers, its lazy imports and its metadata."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import dsgc_fast as dsgc

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "python" / "dsgc_fast"
# A module imports, as it loads, only from its own layer and those before it.
LAYERS = [
    "_native _runtime progress validation io loading",
    "sparse text devices svd",
    "graphs filters convolution",
    "heads nn diagnostics",
    "estimators evaluation",
    "distributed report cli __main__",
]
LAYER = {name: depth for depth, names in enumerate(LAYERS) for name in names.split()}


def test_each_module_imports_only_from_earlier_layers():
    upward = []
    for path in set(SOURCE.rglob("*.py")) - {SOURCE / "__init__.py"}:
        parts = path.relative_to(SOURCE).with_suffix("").parts
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                for name in [node.module] if node.module else [alias.name for alias in node.names]:
                    if LAYER.get(name.split(".")[0], 0) > LAYER[parts[0]]:
                        upward.append(f"{'.'.join(parts)} imports {name}")
    assert not upward


def test_the_kernels_load_neither_torch_nor_scikit_learn():
    script = """
import sys, numpy as np, dsgc_fast as dsgc
graph = dsgc.ppmi_graph(["red fox", "blue fox"])
dsgc.spmm(graph.adjacency, np.eye(3)), dsgc.knn_graph(np.eye(3), k=1), graph.filter() @ np.eye(3)
print(*{"torch", "sklearn", "pandas", "pyarrow", "dask"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


@pytest.mark.parametrize("name", dsgc.__all__)
def test_each_public_name_loads_is_typed_and_is_in_the_manual(name):
    assert getattr(dsgc, name).__doc__
    assert f" {name} as {name}\n" in (SOURCE / "__init__.py").read_text(encoding="utf-8")
    assert f"`{name}" in (ROOT / "docs" / "api.md").read_text(encoding="utf-8")


def test_the_version_is_the_wheels():
    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))
    assert dsgc.__version__ == manifest["workspace"]["package"]["version"]
