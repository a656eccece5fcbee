"""The default classifier on every single-label collection, beside the release and the peers."""
