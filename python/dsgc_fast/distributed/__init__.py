"""Counting and labelling on a Dask cluster."""

from .prediction import predict

__all__ = ["predict"]
