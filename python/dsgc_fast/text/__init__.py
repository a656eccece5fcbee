"""Tokens, corpora and tf-idf features."""
