"""Fitting and labelling on a Dask cluster."""

from .fitting import classify, fit
from .prediction import predict

__all__ = ["classify", "fit", "predict"]
