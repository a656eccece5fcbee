"""The package's layers, its lazy imports and its metadata."""

import ast
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import dsgc_fast as dsgc

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "python" / "dsgc_fast"
# A module imports only from its own layer and those before it, even inside a function.
LAYERS = [
    "_native _runtime errors progress job validation linalg sparse devices io",
    "tables",
    "text filters convolution graphs nn diagnostics",
    "encoders",
    "features",
    "classify",
    "cluster paper",
    "review",
    "saved",
    "pipeline",
    "scikit classifier clustering embedding loading",
    "labelling",
    "corpus",
    "distributed",
    "report",
    "cli __main__",
]
LAYER = {name: depth for depth, names in enumerate(LAYERS) for name in names.split()}
MODEL_LAYERS = ("features", "classif", "cluster", "embedding", "paper", "saved", "pipeline")
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in SOURCE.rglob("*.py")
    if path != SOURCE / "__init__.py"
}


def imported(module):
    """The package's modules that ``module`` imports."""
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = module.split(".")[: -node.level] + (node.module or "").split()
            for alias in node.names:
                whole, package = ".".join([*base, alias.name]), ".".join(base)
                yield from MODULES.keys() & {whole, package, f"{package}.__init__"}


def test_each_module_imports_only_from_earlier_layers():
    def layer(module):
        return LAYER[module.split(".")[0]]

    assert [(a, b) for a in MODULES for b in imported(a) if layer(b) > layer(a)] == []


def test_the_model_layers_have_no_import_cycle():
    graph = {name: set(imported(name)) for name in MODULES if name.startswith(MODEL_LAYERS)}
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("features.views") < order.index("classifier")


def test_the_model_layers_declare_their_types():
    def names(module):
        return {node.id for node in ast.walk(MODULES[module]) if isinstance(node, ast.Name)}

    assert not [name for name in MODULES if name.startswith(MODEL_LAYERS) and "Any" in names(name)]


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
    assert f" {name} as {name}\n" in (SOURCE / "__init__.pyi").read_text(encoding="utf-8")
    assert f"`{name}" in (ROOT / "docs" / "api.md").read_text(encoding="utf-8")


def test_the_version_is_the_wheels():
    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))
    assert dsgc.__version__ == manifest["workspace"]["package"]["version"]


def test_the_quick_tier_lists_tests_that_exist_and_some_of_each_folder():
    listed = [line.partition("::") for line in (ROOT / "tests/quick.txt").read_text().split()]
    for file, _, name in listed:
        assert f"def {name}" in (ROOT / file).read_text("utf-8")
    folders = {path.parent for path in ROOT.glob("tests/*/test_*.py")}
    assert {(ROOT / file).parent for file, _, _ in listed} == folders
