"""Everything that needs no labels, built once for every estimator."""
