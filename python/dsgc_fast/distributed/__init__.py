"""Fitting and labelling on a Dask cluster."""

from .api import classify, fit, predict

__all__ = ["classify", "fit", "predict"]
