"""The tables of the DSGC paper, rebuilt. Run ``python -m benches.paper --help``."""

from .. import pyg  # noqa: F401  PyG must be loaded this way before the modules here import it.
