"""Benchmarks of streaming and filtering: ``python -m benches.corpora TOPIC``."""
