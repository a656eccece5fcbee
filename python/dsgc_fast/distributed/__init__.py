"""Labelling on a Dask cluster."""

from .prediction import predict

__all__ = ["predict"]
