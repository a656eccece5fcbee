"""Graphs of words, vectors and documents."""
