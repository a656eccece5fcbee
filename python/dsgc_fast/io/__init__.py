"""Bytes on disk: streams, atomic writes, the saved archive and word vectors."""
