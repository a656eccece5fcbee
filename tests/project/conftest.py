import shutil

import pandas as pd
import pytest
from click.testing import CliRunner

from dsgc_fast.cli import main


@pytest.fixture(scope="session")
def example_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "example"
    result = CliRunner().invoke(main, ["demo", "--write", str(folder)])
    assert result.exit_code == 0, result.output
    # A third of the documents serve, and make the report's maps several times faster.
    kept = "fft.", "linalg.", "ndimage.", "optimize.", "sparse.", "spatial."
    for name, columns in {"nodes.csv": ["id"], "edges.csv": ["source", "target"]}.items():
        table = pd.read_csv(folder / name, dtype=str, keep_default_na=False)
        wanted = table[columns].map(lambda cell: cell.startswith(kept)).all(axis=1)
        table[wanted].to_csv(folder / name, index=False)
    return folder


@pytest.fixture
def beside_examples(example_folder, tmp_path, monkeypatch):
    """Runs the test in a new folder, which holds the manual's ``example/``."""
    shutil.copytree(example_folder, tmp_path / "example")
    monkeypatch.chdir(tmp_path)
