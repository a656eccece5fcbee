"""The tables of the DSGC paper, rebuilt. Run ``python -m benches.paper --help``."""
